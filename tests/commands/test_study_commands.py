import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import wardlink
from support import cohort, study_for, wardlink_command
from wardlink_simulations.demo import write_demo


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    done = wardlink_command("demo", "--out", out)
    assert done.returncode == 0 and done.stderr == "", done.stderr
    return out


def test_the_demo_writes_the_four_files(demo):
    results = json.loads((demo / "results.json").read_text())
    assert results["held_out"]["ensemble"]["c_index"] > 0.7 and sum(results["weights"].values()) == pytest.approx(1)
    assert results["imaging"]["cross_validated"]["gain"]["low"] > 0
    assert list(pd.read_csv(demo / "coefficients.csv")) == ["term", "coef", "se", "ratio", "low", "high", "p"]
    assert all(name.endswith((".json", ".npy")) for name in zipfile.ZipFile(demo / "model.wardlink").namelist())
    assert set(re.findall(r'(?:src|href)="(\w+)', (demo / "report.html").read_text())) == {"data"}


@pytest.mark.filterwarnings("ignore:no usable")
def test_predict_keeps_the_order_and_scores_one_patient_as_it_scores_many(demo, tmp_path):
    table = pd.read_csv(demo / "demo-data" / "rural.csv").drop(columns=["days", "died"])[::-1]
    table[["xray", "ct"]] = table[["xray", "ct"]].map(lambda path: str(demo / "demo-data" / path), na_action="ignore")
    table.to_csv(tmp_path / "new.csv", index=False)
    wardlink_command(
        "predict", demo / "model.wardlink", tmp_path / "new.csv", "--out", tmp_path / "r.csv", "--learners"
    )
    risks = pd.read_csv(tmp_path / "r.csv")
    assert list(risks)[:4] == ["stay_id", "risk", "score", "score_cox"] and list(risks.stay_id) == list(table.stay_id)
    assert (np.diff(risks.sort_values("score").risk) >= 0).all()
    model = wardlink.load_model(demo / "model.wardlink")
    assert model.predict(table[7:8]).risk.item() == pytest.approx(risks.risk[7], abs=1e-6)
    assert model.predict(table[:0]).empty


def test_predict_refuses_a_damaged_model_and_to_replace_its_input(demo, tmp_path):
    table = demo / "demo-data" / "rural.csv"
    (tmp_path / "cut.wardlink").write_bytes((demo / "model.wardlink").read_bytes()[:5000])
    assert (
        "damaged" in wardlink_command("predict", tmp_path / "cut.wardlink", table, "--out", tmp_path / "r.csv").stderr
    )
    assert "replace the input" in wardlink_command("predict", demo / "model.wardlink", table, "--out", table).stderr


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.rename(columns={"lactate": "lactat"}), "column 'lactate' is missing. Did you mean 'lactat'"),
        (lambda rows: rows.assign(age=["old", *rows.age[1:]]), "column 'age' (row 2: 'old'): text where a number"),
        (
            lambda rows: rows.assign(days=[*rows.days[1:], -2]),
            "column 'days' (row 141: '-2.0'): a time cannot be negative",
        ),
        (lambda rows: rows[:9], "too small: 9 patients have an outcome in column 'died'"),
    ],
)
def test_bad_data_gives_one_message_and_no_output(tmp_path, spoil, message):
    study, tables = write_demo(tmp_path, seed=0)
    spoil(pd.read_csv(tmp_path / "rural.csv")).to_csv(tmp_path / "rural.csv", index=False)
    done = wardlink_command("simulate", study, *tables, "--out", tmp_path / "out")
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and not (tmp_path / "out").exists()
    assert "Site 'rural'" in done.stderr and message in done.stderr


def test_users_text_stays_text_in_the_report(tmp_path):
    table = cohort().rename(columns={"x0": "x<script>$a^$"}).replace({"site": {"s0": "<b>s0"}})
    wardlink.simulate(study_for(table, use=["cox"]), table, site_column="site", out=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "x&lt;script&gt;$a^$" in page and "<script" not in page and "<b>" not in page
