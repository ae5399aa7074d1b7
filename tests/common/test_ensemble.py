import numpy as np
import pytest
from lifelines import KaplanMeierFitter, NelsonAalenFitter
from sklearn.linear_model import LinearRegression

import wardlink
from support import cohort, run_job, study_for
from wardlink_client.prediction import PredictionWarning
from wardlink_common.ensemble.censoring import LARGEST_WEIGHT, censoring_weights
from wardlink_common.ensemble.life_table import fit_periods
from wardlink_common.ensemble.weights import solve_weights
from wardlink_common.outcomes import Outcomes
from wardlink_common.questions.base import Rows


def test_censoring_weights_invert_the_nelson_aalen_curve_just_before_each_time():
    table = (
        cohort().assign(time=lambda rows: np.ceil(rows.time)).sort_values(["time", "event"], ascending=[True, False])
    )
    outcomes = Outcomes(table.time.to_numpy(), table.event.to_numpy() == 1, horizon=8.0)
    hazard = NelsonAalenFitter(nelson_aalen_smoothing=False).fit(outcomes.time, ~outcomes.event)
    expected = np.exp(hazard.cumulative_hazard_at_times(np.minimum(outcomes.time, 8) - 0.5).to_numpy())
    np.testing.assert_allclose(censoring_weights(outcomes, np.zeros(400)), expected * ~outcomes.lost)


def test_censoring_weights_are_truncated():
    outcomes = Outcomes(np.arange(100.0), np.arange(100) == 99, horizon=200.0)
    assert censoring_weights(outcomes, np.zeros(100))[-1] == pytest.approx(LARGEST_WEIGHT)


def test_weights_equal_row_level_least_squares():
    random = np.random.default_rng(0)
    truth, weight = random.normal(size=500), random.uniform(1, 3, 500)
    scores = truth[:, None] * [1, 0.5, -0.3] + random.normal(0.2, 1, size=(500, 3))
    values = np.column_stack([np.ones(500), scores, truth])
    found = solve_weights(np.append((values.T * weight) @ values, [weight @ weight, 300]), 3)
    fitted = LinearRegression(positive=True).fit(scores, truth, weight).coef_
    np.testing.assert_allclose(found.by_rule["default"], 0.75 * fitted / fitted.sum() + 0.25 / 3, atol=1e-4)
    precision = 1 / np.average((scores - truth[:, None]) ** 2, axis=0, weights=weight)
    np.testing.assert_allclose(found.by_rule["paper"], precision / precision.sum())
    assert found.effective_sample == pytest.approx(weight.sum() ** 2 / (weight @ weight))


def test_the_life_table_follows_kaplan_meier():
    table = cohort(patients=3000)
    periods = run_job(lambda federation: fit_periods(federation, Rows(sites=federation.sites)), table, study_for(table))
    expected = KaplanMeierFitter().fit(table.time, table.event).survival_function_at_times(periods.edges)
    np.testing.assert_allclose(periods.survival, expected, atol=0.005)


def predicted_risk(table, **options):
    study = study_for(table, use=["lasso"], cross_site=False, **options)
    return wardlink.simulate(study, table, site_column="site").model.predict(table).risk


def test_risk_is_close_to_the_true_one_under_censoring():
    table = cohort(patients=4000)
    truth = 1 - np.exp(-0.8 * np.exp(0.9 * table.x0 - 0.6 * table.x1))
    assert np.abs(predicted_risk(table) - truth).mean() < 0.025


@pytest.mark.parametrize("options", [{"no_event": "event-free"}, {"kind": "binary"}])
def test_mean_risk_is_the_observed_share_when_nobody_is_lost(options):
    table = cohort(patients=2000)
    observed = table.event if "kind" in options else (table.event == 1) & (table.time <= 8)
    assert predicted_risk(table, **options).mean() == pytest.approx(observed.mean(), abs=0.01)


def test_a_horizon_beyond_all_follow_up_is_not_estimable():
    with pytest.warns(PredictionWarning, match="not estimable"):
        assert predicted_risk(cohort(), horizon=1e4).isna().all()
