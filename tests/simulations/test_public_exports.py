import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import wardlink
from support import public_data

EXAMPLES = Path(__file__).parents[2] / "sites" / "public"


@pytest.mark.parametrize(
    ("example", "data", "site_column", "tested", "least"),
    [
        ("eicu", "eicu_raw", "region", "held_out", 0.7),
        ("uci-heart", "uci_heart_raw", None, "held_out", 0.75),
        ("tongji", "tongji_covid", None, "external", 0.9),
        ("rotterdam-gbsg", "rotterdam_gbsg", None, "external", 0.62),
        ("physionet2012", "physionet2012", "unit", "held_out", 0.75),
    ],
)
def test_a_published_export_runs_through_its_mapping_files(tmp_path, example, data, site_column, tested, least):
    for path in public_data(f"tables/{data}").iterdir():
        (tmp_path / path.name).symlink_to(path)
    shutil.copytree(EXAMPLES / example, tmp_path, dirs_exist_ok=True)
    if example == "physionet2012":
        subprocess.run([sys.executable, "stack_records.py", "set-a.tar.gz", "records.csv"], cwd=tmp_path, check=True)
    study = tomllib.loads((tmp_path / "study.toml").read_text())
    binary = study["outcome"]["kind"] == "binary"
    study |= {"learners": {"use": ["logistic" if binary else "cox"]}, "report": {"explain": False, "describe": False}}
    mappings = [path for path in tmp_path.glob("*.toml") if path.stem != "study"]
    found = wardlink.simulate(study, mappings, site_column=site_column).results[tested]["ensemble"]
    print(example, found["auc" if binary else "c_index"])
    assert found["auc" if binary else "c_index"] > least
