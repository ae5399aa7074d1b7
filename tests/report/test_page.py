import base64
import copy
import csv
import io
import json
import os
import re
import shutil
import subprocess
import threading
from dataclasses import replace
from html import unescape
from http.server import BaseHTTPRequestHandler, HTTPServer
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wardlink
from fixed_models import generated, imperfect_model, validate_at
from support import cohort, study_for, wardlink_command
from wardlink_server.report.blocks import Section, Table
from wardlink_server.report.document import render_page
from wardlink_server.report.page import render_report
from wardlink_server.report.redraw import redraw_report
from wardlink_server.report.sections.opening import answers
from wardlink_server.report.sections.performance import subgroup_section
from wardlink_server.report.svg import Axis
from wardlink_server.report.view import View

SITES = ["Ashgrove", "Birch & <Elm>", "=Cedarfield", "Dunmore", "Eastholm"]
ODD = 'x<script>"$a^$'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A study with every kind of section that a table can give, and a site without events."""
    table = cohort(patients=1000).rename(columns={"x0": ODD})
    table = table.assign(
        site=np.resize(SITES, 1000), ward=np.resize(list("abc"), 1000), x2=table.x2.where(table.x3 < 1)
    )
    table.loc[table.site == "Dunmore", "event"] = 0
    table.loc[:2, "event"] = None
    wards = {"ward": {"levels": list("abc")}}
    study = study_for(table, use=["cox"], features=wards).model_dump(exclude_defaults=True)
    study["validation"] = {"external": ["Eastholm"], "subgroups": wards, "comparators": ["x1"]}
    out = tmp_path_factory.mktemp("report")
    wardlink.simulate(study, table, site_column="site", out=out)
    return out


@pytest.fixture(scope="module")
def results(folder):
    return json.loads((folder / "results.json").read_text())


def attachments(page, media_type):
    found = re.findall(f'href="data:{re.escape(media_type)};base64,([^"]+)"', unescape(page))
    return [base64.b64decode(content).decode("utf-8-sig") for content in found]


def titles(page):
    return re.findall(r'<section id="[^"]+">\n<h2>(.*?)</h2>', page)


def test_the_first_screen_answers_the_coordinators_questions(folder, results):
    first = (folder / "report.html").read_text().partition("<nav>")[0]
    assert "never seen?" in first and "Was federating worth it?" in first and "not a medical device" in first
    assert f"<strong>{results['held_out']['ensemble']['c_index']:.2f}</strong>" in first
    assert f"<strong>{results['local_models']['overall']['difference']['value']:+.3f}</strong>" in first


@pytest.mark.parametrize(
    ("low", "gain", "verdicts"),
    [
        (0.75, (0.01, 0.05), ("Probably.", "Yes.")),
        (0.6, (-0.01, 0.05), ("Probably better", "Not proven.")),
        (0.45, (-0.05, -0.01), ("Not shown.", "No.")),
    ],
)
def test_verdicts_follow_the_intervals(results, low, gain, verdicts):
    changed = copy.deepcopy(results)
    changed["evaluation"]["held_out"]["random_effects"]["c_index"] |= {"prediction_low": low, "prediction_high": 0.9}
    changed["local_models"]["overall"]["difference"] |= {"low": gain[0], "high": gain[1]}
    new_hospital, _, federating = answers(View(changed))
    assert new_hospital.verdict.startswith(verdicts[0]) and federating.verdict.startswith(verdicts[1])


def test_figures_save_as_svg_and_tables_as_csv_with_users_text_intact(folder):
    page = (folder / "report.html").read_text()
    figures, tables = attachments(page, "image/svg+xml"), attachments(page, "text/csv")
    assert len(figures) == page.count("<figure>") > 25 and len(tables) == page.count("<table") > 20
    words = {text for figure in figures for text in ElementTree.fromstring(figure).itertext()}
    cells = {cell for table in tables for row in csv.reader(io.StringIO(table)) for cell in row}
    assert {ODD, "Birch & <Elm>"} <= words and {ODD, "'=Cedarfield"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "@"))] and "<script" not in page
    assert not [figure for figure in figures if re.search(r"\b(nan|inf|None)\b", figure)]
    assert not [cell for cell in cells if re.search(r"\b(nan|inf|None)\b", cell)]


def test_a_table_may_repeat_a_heading_and_end_a_row_early():
    page = render_page("t", [Section("s", [Table("c", ["a", "a", "1"], [["x"], ["é", "2", "3"]])])], "")
    assert attachments(page, "text/csv") == ["a,a,1\nx,,\né,2,3\n"]


def test_sections_without_data_are_left_out(results):
    everything = titles(render_report(results))
    assert {"Subgroups", "Survival", "Shared or own model", "Adjusted ratios"} <= set(everything)
    assert "What images add" not in everything
    gone = ("cohort", "risk_groups", "explanation", "adjusted", "local_models", "quality", "evaluation")
    page = render_report({key: value for key, value in results.items() if key not in gone})
    assert titles(page) == ["Cohort", "The model", "Methods", "What left each hospital", "TRIPOD+AI index"]
    assert "Was federating worth it?</h2><p><strong>Unknown" in page


def test_a_subgroups_unknown_count_is_not_shown_as_a_small_one():
    table = generated(600, sites=2).assign(event=lambda rows: rows.event.where(rows.x3 <= 0, 1))
    subgroups = {"sex": {"levels": ["Female", "male"]}}

    def first_row(table, kind, curve=True):
        model = imperfect_model(table, kind, subgroups=subgroups)
        model = model if curve else replace(model, fitted=model.fitted.replace(curve=None))
        return subgroup_section(View(validate_at(model, table))).blocks[1].rows[0]

    _, patients, events, *_ = first_row(table, "binary")
    assert int(patients) > 250 and events == "withheld"  # all of them had the event
    assert first_row(table, "survival", curve=False)[1:3] == ["not estimable"] * 2


def test_the_methods_follow_the_study(results):
    page = unescape(render_report(results))
    assert "within 8 days" in page and "censored at the end" in page and "1 external hospital (Eastholm)" in page
    assert "compared with x1" in page and "ComBat" not in page and results["study_hash"] in page
    assert "Per declared subgroup: counts of patients" in page


def test_redrawing_gives_the_same_page_and_pseudonyms_hide_every_name(folder):
    done = wardlink_command("report", folder, "--pseudonyms")
    assert done.returncode == 0, done.stderr

    def names_in(path):
        page = path.read_text()
        text = unescape(" ".join([page, *attachments(page, "image/svg+xml"), *attachments(page, "text/csv")]))
        return [name for name in SITES if name in text]

    assert names_in(folder / "report.html") == SITES and names_in(folder / "report-pseudonyms.html") == []
    again = redraw_report(folder / "results.json", folder / "again.html")
    assert again.read_bytes() == (folder / "report.html").read_bytes()


def test_pseudonyms_reach_notes_but_not_their_numbers():
    view = View({"sites": {"5": {"patients": 20}, "St. A": {"patients": 30}}}, pseudonyms=True)
    assert view.masked("Site '5' and St. A had 5 events.") == "Site 'Site 2' and Site 1 had 5 events."


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        ("a,b\n1,2", "not the results.json"),
        ("[]", "not the"),
        pytest.param("[" * 100_000, "not the", id="nested"),
        ('{"format": 99, "version": "9"}', "Upgrade"),
    ],
)
def test_a_wrong_file_is_named_and_the_old_page_is_kept(tmp_path, content, message):
    (tmp_path / "report.html").write_text("old")
    if content:
        (tmp_path / "results.json").write_text(content)
    with pytest.raises(wardlink.WardlinkError, match=message):
        redraw_report(tmp_path)
    assert (tmp_path / "report.html").read_text() == "old"


@pytest.mark.parametrize("kind", ["survival", "binary"])
@pytest.mark.parametrize(("patients", "sites", "events"), [(12, 1, 1), (60, 3, 0), (60, 3, 1), (330, 30, 1)])
def test_tiny_and_eventless_studies_still_get_a_page(tmp_path, kind, patients, sites, events):
    table = cohort(patients=patients, sites=sites).assign(event=lambda rows: rows.event * events)
    study = study_for(table, kind, use=["cox" if kind == "survival" else "logistic"], cross_site=sites == 3)
    wardlink.simulate(study, table, site_column="site", out=tmp_path)
    first = (tmp_path / "report.html").read_text().partition("<nav>")[0]
    assert ("Unknown" in first) == (sites != 3 or not events)


@given(values=st.lists(st.floats(-1e12, 1e12).map(lambda value: round(value, 12)), max_size=4), log=st.booleans())
def test_an_axis_holds_its_values_and_has_a_few_ticks(values, log):
    axis = Axis.around("", values, log)
    assert all(-1e-9 <= axis.share(value) <= 1 + 1e-9 for value in values if value > 0 or not log)
    assert 2 <= len(list(axis.ticks())) <= 10


def open_in_browser(page, scratch):
    """The console's lines, and the addresses that the page asked for. No name can be looked up."""
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--enable-logging=stderr", "--dump-dom"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    flags += [f"--user-data-dir={scratch}", f"--log-net-log={scratch}.json"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    done = subprocess.run(["chromium", *flags, page.as_uri()], capture_output=True, text=True, timeout=120, check=True)
    assert "TRIPOD+AI index" in done.stdout
    started = [event.get("params", {}) for event in json.loads(scratch.with_suffix(".json").read_text())["events"]]
    asked = {found["url"] for found in started if found.get("initiator", "not an origin") != "not an origin"}
    return [line for line in done.stderr.splitlines() if ":CONSOLE" in line], asked


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_a_browser_logs_no_error_and_fetches_nothing(folder, tmp_path):
    assert open_in_browser(folder / "report.html", tmp_path / "clean") == ([], set())

    # The same check must catch a page that does fetch something, here from a server of the test's own.
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/planted.png"
        page = re.sub("<meta http-equiv.*", "", (folder / "report.html").read_text())
        (tmp_path / "planted.html").write_text(f'{page}<img src="{address}"><script>missing()</script>')
        console, asked = open_in_browser(tmp_path / "planted.html", tmp_path / "planted")
        server.shutdown()
    assert console and asked == {address}
