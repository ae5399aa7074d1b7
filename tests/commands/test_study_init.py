import numpy as np
import pytest
from typer.testing import CliRunner

from support import cohort
from wardlink.cli import app
from wardlink_client.sources import load_cohort
from wardlink_common.errors import StudyError
from wardlink_common.policy import Policy
from wardlink_common.study import load_study


def test_a_draft_leaves_out_ids_and_leaks_and_runs_once_no_event_is_chosen(tmp_path):
    table = cohort(columns=2).rename(columns={"event": "Died"})
    table.assign(
        **{'odd "name"\n= 1': table.x0.round()},
        sex=["Female", "male ", "Male", "FEMALE"] * 100,
        uric_acid=table.x1 + 5,
        mrn=np.arange(400) * 7,
        surname=[f"Name{number}" for number in range(400)],
        discharge_weight=table.x1,
        comfort_care=table.Died,
        autopsy_score=table.x0.where(table.Died == 1),
        bed_nights=np.ceil(table.time * 3),
    ).to_csv(tmp_path / "icu.csv", index=False, sep=";", decimal=",")
    arguments = ["study", "init", str(tmp_path / "icu.csv"), "--out", str(tmp_path / "study.toml")]
    said = CliRunner().invoke(app, arguments).output
    for name, cause in {
        "mrn": "an id",
        "surname": "an id",
        "discharge_weight": "leak",
        "comfort_care": "leak",
        "autopsy_score": "leak",
        "bed_nights": "leak",
    }.items():
        assert cause in next(line for line in said.splitlines() if f"'{name}'" in line)
    with pytest.raises(StudyError, match="needs 'no_event'"):
        load_study(tmp_path / "study.toml")

    text = (tmp_path / "study.toml").read_text().replace('# no_event = "censored"', 'no_event = "censored"')
    (tmp_path / "study.toml").write_text(text)
    assert "already exists" in str(CliRunner().invoke(app, arguments).exception)
    study = load_study(tmp_path / "study.toml")
    assert list(study.features) == ["x0", "x1", 'odd "name"\n= 1', "sex", "uric_acid"] and "Name1" not in text
    assert load_cohort(tmp_path / "icu.csv", study, Policy(), "north").event.sum() == table.Died.sum()
