import json

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

import wardlink
from fixed_models import changed, generated, imperfect_model
from support import Recording, message_link, sites_for, study_for, wardlink_command
from wardlink_client.gate import RefusedError
from wardlink_client.prediction import Predictor
from wardlink_common.errors import DataError, StudyError, WardlinkError
from wardlink_common.model_file import model_bytes
from wardlink_common.questions.base import Rows
from wardlink_common.questions.cohort import EventCount, FollowUp, SiteEvents
from wardlink_common.questions.local import LocalModel
from wardlink_common.questions.testing import Discrimination
from wardlink_common.study.validation import Validation
from wardlink_server.run import run_study
from wardlink_simulations.direct_link import DirectLink

TABLE = generated(1200, sites=4).assign(admitted=lambda rows: np.where(rows.index % 5, "2020-04-30", "2020-05-01"))
LATER = TABLE.admitted == "2020-05-01"
EVERYTHING = {
    "external": ["s3"],
    "temporal": {"date": "admitted", "test_from": "2020-05-01"},
    "subgroups": {"sex": {"levels": ["female", "male"]}},
    "comparators": ["old_score"],
    "ppv": 0.7,
}
STUDY = changed(study_for(TABLE, "binary", use=["logistic", "forest"]), validation=EVERYTHING)


def recorded(study, table):
    link = Recording(DirectLink(sites_for(table, study)))
    return run_study(study, link, seed=0), link.transcript


def thresholds(result, test):
    return [(row["rule"], row["threshold"]) for row in result.results["evaluation"][test]["operating_points"]]


@pytest.fixture(scope="module")
def full():
    return recorded(STUDY, TABLE)


def test_external_and_later_outcomes_change_nothing_in_the_model(full):
    tested = LATER | (TABLE.site == "s3")
    before, after = full[0], recorded(STUDY, TABLE.assign(event=TABLE.event.where(~tested, 1 - TABLE.event)))[0]
    assert model_bytes(after.model) == model_bytes(before.model)
    for key in ("held_out", "local_models", "adjusted"):
        assert after.results[key] == before.results[key]
    for test in ("external", "temporal"):
        assert thresholds(after, test) == thresholds(before, test)
        assert before.results[test]["ensemble"]["auc"] > 0.65 > 0.35 > after.results[test]["ensemble"]["auc"]


def test_each_test_covers_the_right_patients(full):
    results, scored = full[0].results, TABLE.join(Predictor(full[0].model).predict(TABLE).risk)
    external, later = scored[scored.site == "s3"], scored[LATER & (scored.site == "s1")]
    assert results["external"]["ensemble"]["brier"] == pytest.approx(brier_score_loss(external.event, external.risk))
    assert results["temporal"]["ensemble"]["sites"]["s1"] == pytest.approx(roc_auc_score(later.event, later.risk))
    for model in results["external"].values():
        assert all(type(model[key]) is float for key in ("auc", "brier", "calibration_slope"))
    json.dumps(results, allow_nan=False)


def test_thresholds_do_what_they_were_chosen_for(full):
    points = {row["rule"]: row for row in full[0].results["evaluation"]["held_out"]["operating_points"]}
    assert points["sensitivity 90%"]["sensitivity"]["value"] == pytest.approx(0.9, abs=0.04)
    assert points["PPV 70%"]["ppv"]["value"] == pytest.approx(0.7, abs=0.05)


def test_the_matrix_holds_each_local_model_at_each_other_site(full):
    result, transcript = full
    matrix = result.results["local_models"]["matrix"]
    rivals = [asked.rival for asked, _ in transcript if type(asked) is Discrimination and asked.rival]
    model = next(rival.by_site["s0"].ensemble for rival in rivals if rival.by_site["s0"].out_of_fold)
    there = TABLE[~LATER & (TABLE.site == "s2")]
    local = Predictor(type(result.model)(STUDY, result.model.fitted.replace(ensemble=model)))
    assert matrix["s0"]["s2"]["value"] == pytest.approx(roc_auc_score(there.event, local.predict(there).score))
    assert list(matrix) == ["s0", "s1", "s2"] and 0.6 < matrix["s0"]["s0"]["value"] < 0.8


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        (SiteEvents(rows=Rows(sites=("s0",), subgroup=("sex", "male"))), "not perturbed"),
        (EventCount(rows=Rows(sites=("s0",), subgroup=("x0", "male"))), "does not declare"),
        (EventCount(rows=Rows(sites=("s0",), split=0)), "does not declare"),
        (EventCount(rows=Rows(sites=("s0",), period="test")), "kept for testing"),
        (FollowUp(rows=Rows(sites=("s0", "s1"))), "all training sites"),
    ],
)
def test_a_site_refuses_rows_that_the_study_does_not_allow(question, reason):
    with pytest.raises(RefusedError, match=reason):
        DirectLink(sites_for(TABLE, STUDY)).ask([question])


def test_a_period_with_few_events_withholds_its_own_results():
    table = TABLE.assign(event=TABLE.event.where(~LATER | (TABLE.site != "s0") | (TABLE.index < 130), 0))
    link = DirectLink(sites_for(table, STUDY))
    earlier, later = link.ask([SiteEvents(rows=Rows(sites=("s0",), period=name)) for name in ("training", "test")])
    assert 0 < table.event[LATER & (table.site == "s0")].sum() < 5 and later["s0"] == 0
    assert earlier["s0"] == table.event[~LATER & (table.site == "s0")].sum()


def test_a_site_with_no_early_patients_is_told_what_to_do():
    with pytest.raises(DataError, match=r"s1.*validation\.external"):
        DirectLink(sites_for(TABLE[LATER | (TABLE.site != "s1")], STUDY))


def test_a_random_share_of_sites_depends_on_names_alone():
    names = tuple(f"hospital {number}" for number in range(20))
    drawn = Validation(external_share=0.25).external_sites(names)
    assert len(drawn) == 5 and set(drawn) == set(Validation(external_share=0.25).external_sites(names[::-1]))
    assert drawn != Validation(external_share=0.25, external_draw=1).external_sites(names)
    study = changed(study_for(TABLE, use=["cox"]), validation={"external_share": 0.5, "cross_site": False})
    results = recorded(study, TABLE)[0].results
    roles = {site: about["role"] for site, about in results["sites"].items()}
    assert [site for site in roles if roles[site] == "external"] == list(results["external"]["cox"]["sites"])
    assert list(roles.values()).count("external") == 2


def test_repeated_cross_validation_tests_each_patient_once_a_repeat():
    study = changed(study_for(TABLE, use=["cox"]), validation={"repeats": 2, "cross_site": False})
    site = sites_for(TABLE, study)[0].open_gate(("s0", "s1")).workspace
    parts = [
        [set(site.within(Rows(sites=("s0",), split=split, period=name)).cohort.ids) for name in ("training", "test")]
        for split in range(10)
    ]
    assert all(not train & test and train | test == set(site.cohort.ids) for train, test in parts)
    assert sorted(name for _, test in parts[5:] for name in test) == sorted(site.cohort.ids)
    assert parts[0][1] not in [test for _, test in parts[5:]]

    result, transcript = recorded(study, TABLE)
    found, internal = result.results["repeated_cv"], result.results["internal"]["cox"]["c_index"]
    assert found["splits"] == 10 and found["models"]["cox"]["median"] == pytest.approx(internal, abs=0.02)
    counts = [reply[0] for asked, reply in transcript if type(asked) is EventCount and asked.rows.split == 3]
    assert max(counts) == pytest.approx(960, abs=5)


@pytest.mark.parametrize("kind", ["survival", "binary"])
def test_a_local_fit_is_short_and_nearly_as_accurate(kind, tmp_path):
    table = TABLE.assign(event=TABLE.event * (TABLE.site != "s3"))
    joint = study_for(table, kind, use=["lasso", "forest"])
    study = changed(joint, learners={"use": ["lasso", "forest"], "fit": "local"})
    link = Recording(message_link(sites_for(table, study)))
    result = run_study(study, link, seed=0)
    assert result.results["rounds"] <= 15 and any("no model from 's3'" in note for note in result.results["notes"])
    kinds = {type(question).__name__ for question, _ in link.transcript}
    assert LocalModel.__name__ in kinds and not kinds & {"Gradient", "TreeCells"}
    (tmp_path / "model").write_bytes(model_bytes(result.model))
    new = generated(2000, sites=1, seed=1)
    scores = wardlink.load_model(tmp_path / "model").predict(new).score
    assert roc_auc_score(new.event, scores) > roc_auc_score(new.event, 0.9 * new.x0 - 0.6 * new.x1) - 0.01


def test_a_local_fit_needs_one_site_with_events():
    table = generated(60, sites=6).assign(event=lambda rows: (rows.index < 18) * 1)
    with pytest.raises(StudyError, match='Use fit = "joint"'):
        recorded(changed(study_for(table), learners={"use": ["cox"], "fit": "local"}), table)


@pytest.mark.parametrize("kind", ["survival", "binary"])
def test_recalibration_fits_the_site_and_keeps_the_order(kind, tmp_path):
    saved, fitted, site = tmp_path / "model.wardlink", tmp_path / "here.wardlink", TABLE.assign(site="here")
    saved.write_bytes(model_bytes(imperfect_model(TABLE, kind, comparators=["not_recorded_here"])))
    before = wardlink.validate(saved, site, site_column="site")["external"]["ensemble"]
    wardlink.recalibrate(saved, site, out=fitted)
    after = wardlink.validate(fitted, site, site_column="site")["external"]["ensemble"]
    assert abs(before["calibration_slope"] - 1) > 0.05 and after["auc"] == pytest.approx(before["auc"])
    assert [after["observed_expected"], after["calibration_slope"]] == pytest.approx([1, 1], abs=1e-6)
    assert wardlink.recalibrate(saved, site[:100], out=fitted).slope == 1
    with pytest.raises(DataError, match="needs 10 patients"):
        wardlink.recalibrate(saved, site[:15], out=fitted)


def test_validating_from_the_command_line(tmp_path):
    saved, table = tmp_path / "model.wardlink", tmp_path / "all.csv"
    saved.write_bytes(model_bytes(imperfect_model(TABLE, "survival")))
    TABLE.assign(event=TABLE.event * (TABLE.site != "s0")).to_csv(table, index=False)
    done = wardlink_command("validate", saved, table, "--site-column", "site", "--out", tmp_path / "out")
    assert "Harrell's C" in done.stdout, done.stderr
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert results["rounds"] == 3 and results["evaluation"]["external"]["sites"]["s0"] is None
    assert "not estimable" in (tmp_path / "out" / "report.html").read_text()
    with pytest.raises(WardlinkError, match="would be overwritten"):
        wardlink.validate(saved, [table], out=tmp_path)
    with pytest.raises(StudyError, match="same horizon"):
        wardlink.validate(saved, [table], study=study_for(TABLE, horizon=3))
