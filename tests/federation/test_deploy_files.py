"""What can be checked of deploy/ and sites/ without a container engine."""

import hashlib
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import typer
import yaml

from wardlink.cli import app
from wardlink_client.station.home import SiteFile

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
GUIDES = ["site-guide.md", "coordinator-guide.md", "privacy-officer-guide.md"]


def commands_in_files():
    for found in re.findall(r"CMD (\[.*\])", DOCKERFILE):
        yield [word for word in json.loads(found) if word != "wardlink"]
    for unit in DEPLOY.glob("systemd/*.service"):
        yield re.search(r"ExecStart=\S+ (.*)", unit.read_text())[1].split()
    for guide in GUIDES:
        for line in re.findall(r"^wardlink (.*)", (ROOT / "docs" / guide).read_text(), re.MULTILINE):
            yield shlex.split(line, comments=True)


@pytest.mark.parametrize("words", list(commands_in_files()), ids=lambda words: " ".join(words[:2]))
def test_every_command_in_an_image_unit_or_guide_parses(words):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    assert command.make_context("wardlink", words).params


def test_the_image_copies_every_package_and_does_not_run_as_root():
    copied = {name for line in re.findall(r"^COPY (.*) \S+$", DOCKERFILE, re.MULTILINE) for name in line.split()}
    assert all((ROOT / name).exists() for name in copied)
    assert {path.relative_to(ROOT).parts[0] for path in ROOT.glob("[!.]*/wardlink_*/py.typed")} <= copied
    assert re.findall(r"^USER (\d+)", DOCKERFILE, re.MULTILINE) == ["10001"]


@pytest.mark.parametrize("party", ["site", "coordinator"])
def test_containers_are_confined(party):
    service = yaml.safe_load((DEPLOY / f"{party}.compose.yaml").read_text())["services"][party]
    assert f"AS {service['build']['target']}\n" in DOCKERFILE and ("ports" in service) == (party == "coordinator")
    assert service["read_only"] and service["cap_drop"] == ["ALL"] and service["volumes"][1]["read_only"]


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")
@pytest.mark.parametrize("names", [["site"], ["site", "site-cuda"], ["coordinator"]])
def test_compose_accepts_the_files(names, monkeypatch):
    monkeypatch.setenv("WARDLINK_DATA", "/srv/data")
    monkeypatch.setenv("WARDLINK_STUDIES", "/srv/studies")
    files = [f"--file={DEPLOY / name}.compose.yaml" for name in names]
    shown = subprocess.run(["docker-compose", *files, "config"], capture_output=True, text=True, check=True).stdout
    assert ("nvidia" in shown) == ("site-cuda" in names)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_units(tmp_path):
    for unit in DEPLOY.glob("systemd/*.service"):
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/wardlink/bin/wardlink", sys.executable))
    checked = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)
    assert checked.returncode == 0 and "wardlink-" not in checked.stderr


def test_a_bundle_pins_and_lists_each_wheel(tmp_path):
    (wheel := tmp_path / "wheels" / "Some_Thing-1.0+cpu-py3-none-any.whl").parent.mkdir()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("some/vendored-2.dist-info/METADATA", "Name: vendored\nVersion: 2\n")
        archive.writestr("some-1.0.dist-info/METADATA", "Name: Some_Thing\nVersion: 1.0+cpu\nLicense-Expression: MIT\n")
    runpy.run_path(str(DEPLOY / "bundle.py"))["describe"](tmp_path)
    sha256 = hashlib.sha256(wheel.read_bytes()).hexdigest()
    assert f"some-thing==1.0+cpu --hash=sha256:{sha256}" in (tmp_path / "requirements.txt").read_text()
    (component,) = json.loads((tmp_path / "sbom.cdx.json").read_text())["components"]
    assert component["purl"] == "pkg:pypi/some-thing@1.0%2Bcpu" and component["licenses"][0]["license"]["name"] == "MIT"


def test_the_example_site_files_load():
    assert {"north", "south"} <= {SiteFile.load(path).name for path in ROOT.glob("sites/*.site.toml")}
