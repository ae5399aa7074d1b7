import json

import numpy as np
import pandas as pd
import pytest

from support import Recording, cohort, run_job, sites_for, study_for
from wardlink_common.errors import WardlinkError
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.base import Rows
from wardlink_common.study import load_study
from wardlink_server.feasibility import QUESTIONS, feasibility
from wardlink_server.run import run_study
from wardlink_server.train_segmenter import TrainedSegmenter
from wardlink_simulations.direct_link import DirectLink


def changed(study, **keys):
    return load_study(study.model_dump(exclude_defaults=True) | keys)


def survey_of(table, study):
    survey = run_job(lambda federation: survey_terms(federation, Rows(sites=federation.sites)), table, study)
    return survey, {survey.terms[index].name: reason for index, reason in survey.excluded.items()}


def hospitals(seed):
    """Their case mixes differ by half a standard deviation, and each has its own number of beds."""
    table, random = cohort(seed, patients=400, columns=2, sites=5), np.random.default_rng(seed)
    place = table.site.str[1].astype(int)
    return table.assign(
        x_temperature=random.normal(37 + 0.2 * place, 0.8),
        x_creatinine=random.lognormal(0.15 * place, 0.6),
        x_troponin=random.lognormal(0.5 * place, 2),
        x_haemoglobin=random.normal(12, 1.8, 400),
        x_beds=10.0 * 3**place,
    )


def look(table, study):
    link = Recording(DirectLink(sites_for(table, study)))
    result = run_study(study, link, 0, task=feasibility)
    assert {type(question) for question, _ in link.transcript} <= set(QUESTIONS)
    return result


@pytest.mark.parametrize("seed", range(3))
def test_only_sites_with_another_unit_are_flagged(seed):
    table = hospitals(seed)
    study = study_for(table, kind="binary")
    assert look(table, study).results["quality"]["unit_flags"] == []
    table.loc[table.site == "s1", "x_temperature"] = table.x_temperature * 1.8 + 32
    table.loc[table.site.isin(["s2", "s3"]), "x_creatinine"] *= 88.4
    table.loc[table.site == "s4", "x_haemoglobin"] /= 10
    flags = {
        (flag["site"], flag["feature"]): flag["ratio"] for flag in look(table, study).results["quality"]["unit_flags"]
    }
    expected = {
        ("s1", "x_temperature"): 2.7,
        ("s2", "x_creatinine"): 88,
        ("s3", "x_creatinine"): 88,
        ("s4", "x_haemoglobin"): 0.1,
    }
    assert flags == pytest.approx(expected, rel=0.5)


def test_the_page_gives_flow_changes_and_missingness_and_keeps_text_as_text(tmp_path):
    table = cohort(patients=300, sites=2).replace({"site": {"s0": "<b>north</b>"}}).assign(age=60)
    north = table.index[table.site != "s1"]
    table.loc[north[:30], "age"] = 12
    table.loc[north[30:33], "event"] = np.nan
    table.loc[north[40:80], "x0"] = 99
    study = changed(study_for(table, features={"x0": {"range": [-9, 9]}}), include={"age": {"at_least": 18}})
    look(table, study).save(tmp_path)
    results, page = json.loads((tmp_path / "results.json").read_text()), (tmp_path / "report.html").read_text()
    assert results["quality"]["sites"]["<b>north</b>"] == {
        "screened": 117 + 30 + 5,  # the hidden step of 3 cannot be worked out from it
        "left_out": {"age is not at least 18": 30, "outcome missing": None},
        "patients": 117,
        "rows": 117,
        "changes": {"x0: outside its range, treated as missing": 40},
    }
    assert results["cohort"]["by_site"]["groups"]["<b>north</b>"]["features"]["x0"]["missing"] in (35, 40, 45)
    assert "<b>north" not in page and "&lt;b&gt;north" in page and not (tmp_path / "model.wardlink").exists()


def test_a_study_that_asks_for_pseudonyms_gets_them_on_the_page(tmp_path):
    table = hospitals(0).assign(site=lambda rows: "Hospital-" + rows.site)
    table.loc[table.site == "Hospital-s1", "x_haemoglobin"] /= 10
    look(table, changed(study_for(table), report={"pseudonyms": True})).save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "Hospital-" not in page and "Site 5" in page and "another unit" in page


def test_a_finished_study_is_not_overwritten(tmp_path):
    (tmp_path / "model.wardlink").touch()
    with pytest.raises(WardlinkError, match="fitted study"):
        look(cohort(), study_for(cohort())).save(tmp_path)
    with pytest.raises(WardlinkError, match="fitted study"):
        TrainedSegmenter(b"", {}).save(tmp_path)


def test_the_filters_on_features():
    table = cohort(patients=1000, columns=3).assign(x_rare=np.arange(1000) < 49, x_common=np.arange(1000) < 50)
    table.loc[:299, "x0"] = table.loc[:300, "x1"] = np.nan
    _, excluded = survey_of(table, changed(study_for(table), filters={"max_missing": 0.3, "min_flag_share": 0.05}))
    assert excluded["x1"] == excluded["x1 missing"] == "missing in more than 30% of patients"
    assert excluded["x_rare"] == "held by fewer than 5% of patients"
    assert not {"x0", "x0 missing", "x_common"} & excluded.keys()


def test_holders_are_counted_as_patients_and_a_patients_rows_share_a_fold():
    once = cohort(patients=120).assign(x_nine=np.arange(120) < 9, x_ten=np.arange(120) < 10)
    table = pd.concat([once, *[once[:12]] * 6], ignore_index=True)
    study = changed(study_for(table), rows_per_patient=7)
    survey, excluded = survey_of(table, study)
    assert excluded["x_nine"] == "held by fewer than 10 patients" and "x_ten" not in excluded
    assert survey.mean[0] == pytest.approx(once.x0.mean())
    site = sites_for(table, study)[0]
    folds = site.open_gate(("s0",)).workspace.folds
    assert pd.Series(folds).groupby(np.array(site.cohort.ids)).nunique().max() == 1
