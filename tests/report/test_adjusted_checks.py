import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg

import wardlink
from support import cohort, run_job, study_for
from wardlink_client.answers.adjusted import cox_score_residuals
from wardlink_common.adjusted.choice import adjusted_results
from wardlink_common.errors import StudyError
from wardlink_common.losses.cox import cox_loss
from wardlink_common.outcomes import Outcomes
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.base import Layout, Rows
from wardlink_common.questions.cohort import time_grid
from wardlink_common.study import load_study


async def fit(federation):
    rows = Rows(sites=federation.sites)
    return await adjusted_results(federation, rows, await survey_terms(federation, rows))


def adjusted(table, kind="survival", features=None, **sections):
    study = load_study(study_for(table, kind, features=features).model_dump(exclude_defaults=True) | sections)
    found = run_job(fit, table, study)
    return found, pd.DataFrame(found["coefficients"]).set_index("term")


@pytest.mark.parametrize("kind", ["survival", "binary"])
def test_interactions_equal_statsmodels(kind):
    table = cohort(patients=900).assign(ward=np.resize(list("abcb"), 900))
    table = table.assign(x0=table.x0 * 10 + 60, x3=(table.x3 > 0) * 1)
    report = {"adjust_for": ["x1"], "interactions": [["x0", "ward"], ["x0", "x3"]]}
    _, found = adjusted(table, kind, {"ward": {"levels": list("abc")}}, report=report)
    design = table[["x0", "x1", "x3"]].assign(**{f"ward={level}": (table.ward == level) * 1 for level in "bc"})
    design = design.assign(**{f"x0:{other}": design.x0 * design[other] for other in ("ward=b", "ward=c", "x3")})
    if kind == "binary":
        design.insert(0, "intercept", 1)
        reference = sm.Logit(table.event, design).fit(disp=False, tol=1e-12)
    else:
        reference = PHReg(table.time, design, table.event, strata=table.site, ties="efron").fit()
    found = found.drop("ward=a")
    assert list(found.index) == list(design)
    np.testing.assert_allclose(found[["coef", "se"]].T, [reference.params, reference.bse], rtol=1e-6)


def test_an_interaction_that_rests_on_one_patient_is_not_asked():
    table = cohort(patients=600)
    table = table.assign(x2=(table.index < 200) * 1, x3=(table.index >= 199) * (table.index < 400) * 1)
    _, found = adjusted(table, report={"interactions": [["x2", "x3"], ["x0", "x2"]]})
    assert "too few patients" in found.note["x2:x3"] and np.isfinite(found.coef["x0:x2"])


@pytest.mark.parametrize(
    ("report", "message"),
    [({"adjust_for": ["x11"]}, "Did you mean 'x1'"), ({"interactions": [["x0", "x0"]]}, "two different features")],
)
def test_mistakes_in_the_report_table_are_named(report, message):
    with pytest.raises(StudyError, match=message):
        adjusted(cohort(), report=report)


def drifting_cohort():
    table = cohort(patients=500, columns=3).assign(x1=lambda rows: (rows.x1 > 0) * 1)
    return table.assign(time=np.where(table.x2 > 0, table.time**2 / 4, table.time))


def test_without_noise_the_proportional_hazards_test_is_grambsch_and_therneaus(monkeypatch):
    monkeypatch.setattr("wardlink_common.questions.adjusted.noisy_sums", lambda *shape: Layout(shape))
    table = drifting_cohort()
    overall, found = adjusted(table)
    model = PHReg(table.time, table.filter(like="x"), table.event, strata=table.site, ties="efron").fit()
    events = table.event == 1
    period = np.searchsorted(time_grid(study_for(table).outcome)[1:], table.time[events])
    score = (period - period.mean()) @ model.schoenfeld_residuals[events]
    variance = period.var() * np.linalg.inv(model.cov_params())
    np.testing.assert_allclose(found.proportional_p, stats.chi2.sf(score**2 / np.diag(variance), 1), rtol=1e-4)
    assert overall["proportional_p"] == pytest.approx(stats.chi2.sf(score @ np.linalg.solve(variance, score), 3), 1e-4)


def test_with_noise_it_finds_a_drift_and_invents_none():
    overall, found = adjusted(drifting_cohort())
    assert found.proportional_p.idxmin() == "x2" and max(found.proportional_p["x2"], overall["proportional_p"]) < 0.01
    table = cohort(patients=1000, columns=100)
    flags = [f"x{column}" for column in range(50, 100)]
    p = adjusted(table.assign(**(table[flags] > 1.5) * 1))[1].proportional_p
    assert (p < 0.05).sum() <= 10 and 0.4 < p.mean() < 0.6


@pytest.mark.parametrize("kind", ["survival", "binary"])
def test_intervals_cluster_by_patient(kind):
    once, random = cohort(patients=240, columns=2), np.random.default_rng(0)
    table = pd.concat([once, once, once[:100]], ignore_index=True)
    table = table.assign(x1=table.x1 + random.normal(size=580) / 3, time=table.time * random.uniform(0.9, 1, 580))
    overall, found = adjusted(table, kind, rows_per_patient=3)
    if kind == "binary":
        clusters = {"groups": pd.factorize(table.id)[0], "use_correction": False}
        model = sm.Logit(table.event, sm.add_constant(table[["x0", "x1"]]))
        reference = model.fit(disp=False, tol=1e-12, cov_type="cluster", cov_kwds=clusters).bse
    else:
        options = {"strata": "site", "cluster_col": "id", "fit_options": {"precision": 1e-12, "r_precision": 1e-14}}
        reference = CoxPHFitter().fit(table, "time", "event", **options).standard_errors_
    assert overall["clustered"]
    np.testing.assert_allclose(found.se, reference, rtol=1e-6)


def test_the_minimums_count_patients_and_not_their_rows():
    table = cohort(patients=200)
    table = pd.concat([table.assign(event=(table.index < 3) * 1)] * 8, ignore_index=True)
    study = load_study(study_for(table, "binary").model_dump(exclude_defaults=True) | {"rows_per_patient": 8})
    assert "fewer than about 10" in run_job(fit, table, study)["refusal"]


@given(seed=st.integers(0, 10**6))
def test_score_residuals_add_up_to_the_gradient_with_ties(seed):
    table = cohort(seed, 60).assign(time=lambda rows: np.floor(rows.time)).sort_values("time")
    design, time, event = table.filter(like="x").to_numpy(), table.time.to_numpy(), table.event.to_numpy(bool)
    scores = design[:, 0] / 2
    residuals = cox_score_residuals(Outcomes(time, event, 8), scores, design)
    np.testing.assert_allclose(residuals.sum(axis=0), -cox_loss(time, event, scores[None])[1][0] @ design, atol=1e-9)
    np.testing.assert_allclose(cox_score_residuals(Outcomes(time, event, 8), scores, design + 5), residuals, atol=1e-9)


def test_terms_that_screening_chose_get_no_p_value(tmp_path):
    table = cohort(patients=300, columns=70)
    table["x1"] -= table.x0  # so that both pass the test by far, whatever the noise
    study = study_for(table, cross_site=False).model_dump(exclude_defaults=True)
    study["learners"] = {"use": ["cox"], "select": {"tests": 0.01}}
    done = wardlink.simulate(study, table, site_column="site", out=tmp_path)
    found = done.coefficients.set_index("term")
    assert {"x0", "x1"} <= set(found.index) and len(found) < 15
    assert found.p.isna().all() and found.se.notna().all()
    assert "<td>screened</td>" in (tmp_path / "report.html").read_text()
