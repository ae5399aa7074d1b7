"""Collects all that Wardlink needs into one folder, for machines that reach no package index.

Run it with the Python version, and on the kind of machine, that will install the bundle.
"""

import argparse
import hashlib
import json
import re
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from email.parser import BytesHeaderParser
from pathlib import Path
from urllib.parse import quote

PROJECT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Wheel:
    name: str
    version: str
    licence: str
    sha256: str

    @classmethod
    def read(cls, path: Path) -> "Wheel":
        with zipfile.ZipFile(path) as archive:
            entry = next(name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
            about = BytesHeaderParser().parsebytes(archive.read(entry))
        classified = [line.split(" :: ")[-1] for line in about.get_all("Classifier", []) if line.startswith("License")]
        licence = about["License-Expression"] or "; ".join(classified) or str(about["License"] or "").split("\n")[0]
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(re.sub(r"[-_.]+", "-", about["Name"]).lower(), about["Version"], licence, sha256)

    def component(self) -> dict[str, object]:
        return {
            "type": "application" if self.name == "wardlink" else "library",
            "name": self.name,
            "version": self.version,
            "purl": f"pkg:pypi/{self.name}@{quote(self.version)}",
            "hashes": [{"alg": "SHA-256", "content": self.sha256}],
            "licenses": [{"license": {"name": self.licence}}] if self.licence else [],
        }


def gather_wheels(bundle: Path, torch_index: str | None) -> None:
    wheels = str(bundle / "wheels")
    pip = [sys.executable, "-m", "pip", "wheel", "--constraint", str(PROJECT / "constraints.txt"), "-w", wheels]
    if torch_index:
        subprocess.run([*pip, "--no-deps", "--index-url", torch_index, "torch"], check=True)
    subprocess.run([*pip, "--find-links", wheels, str(PROJECT)], check=True)


def describe(bundle: Path) -> None:
    """Writes requirements.txt, which pins each wheel's hash, and a CycloneDX bill of materials."""
    wheels = [Wheel.read(path) for path in sorted(bundle.glob("wheels/*.whl"))]
    pins = [f"{wheel.name}=={wheel.version} --hash=sha256:{wheel.sha256}\n" for wheel in wheels]
    (bundle / "requirements.txt").write_text("".join(["--no-index\n--find-links wheels\n", *pins]))
    components = [wheel.component() for wheel in wheels]
    bill = {"bomFormat": "CycloneDX", "specVersion": "1.5", "version": 1, "components": components}
    (bundle / "sbom.cdx.json").write_text(json.dumps(bill, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path, help="a new folder")
    parser.add_argument("--torch-index", help="where to get torch, such as PyTorch's index of builds without CUDA")
    arguments = parser.parse_args()
    if arguments.bundle.exists():
        parser.error(f"{arguments.bundle} already exists, and old wheels in it would be installed too")
    gather_wheels(arguments.bundle, arguments.torch_index)
    describe(arguments.bundle)
    print(f"Install it with: pip install --require-hashes -r {arguments.bundle / 'requirements.txt'}")
