"""What a site computes itself, through its gate, against row-level references."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from lifelines import KaplanMeierFitter
from scipy.stats import chi2, norm
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score
from sksurv.metrics import brier_score, concordance_index_censored, concordance_index_ipcw, cumulative_dynamic_auc
from sksurv.util import Surv

from fixed_models import generated, validated
from support import cohort
from wardlink_common.metrics.horizon import horizon_weights
from wardlink_common.metrics.pairs import count_pairs, standard_error
from wardlink_common.metrics.performance import measure_ranking
from wardlink_common.outcomes import Outcomes
from wardlink_server.evaluation.estimates import Estimate
from wardlink_server.evaluation.random_effects import pool

Z = norm.ppf(0.975)


def close(value):
    return pytest.approx(value, abs=1e-6)


def around(value, error):
    return close([value - Z * error, value + Z * error])


def delong(event, *scores):
    """The AUCs and their covariance, from all pairs."""
    wins = np.array([np.sign(np.subtract.outer(score[event], score[~event])) / 2 + 0.5 for score in scores])
    covariance = np.cov(wins.mean(axis=2)) / event.sum() + np.cov(wins.mean(axis=1)) / (~event).sum()
    return wins.mean(axis=(1, 2)), covariance


@pytest.fixture(scope="module")
def binary():
    return validated(generated(600, sites=1), "binary", comparators=["old_score"])


@pytest.fixture(scope="module")
def survival():
    return validated(generated(600, sites=1), "survival")


def test_binary_measures_and_intervals(binary):
    table, results = binary
    found, event, risk = results["external"]["ensemble"], table.event.to_numpy(bool), table.risk.to_numpy()
    ends = found["intervals"]
    assert found["auc"] == close(roc_auc_score(event, risk))
    assert ends["auc"] == around(found["auc"], np.sqrt(delong(event, risk)[1]))
    area = average_precision_score(event, risk)
    assert found["average_precision"] == close(area)
    reach = Z / np.sqrt(event.sum() * area * (1 - area))
    assert ends["average_precision"] == close(1 / (1 + (1 / area - 1) * np.exp([reach, -reach])))
    assert found["brier"] == close(brier_score_loss(event, risk))
    assert ends["brier"] == close(sm.OLS((event - risk) ** 2, risk**0).fit(cov_type="HC0").conf_int()[0])

    ratio = sm.GLM(event * 1, risk**0, sm.families.Poisson(), offset=np.log(risk.mean()) * risk**0).fit(cov_type="HC0")
    assert found["observed_expected"] == close(event.sum() / risk.sum())
    assert ends["observed_expected"] == close(np.exp(ratio.conf_int()[0]))


def test_binary_calibration(binary):
    table, results = binary
    found, odds = results["external"]["ensemble"], np.log(table.risk / (1 - table.risk)).to_numpy()
    event, family = table.event.to_numpy(), sm.families.Binomial()
    line = sm.GLM(event, sm.add_constant(odds), family).fit(cov_type="HC0", tol=1e-12)
    shift = sm.GLM(event, odds**0, family, offset=odds).fit(cov_type="HC0", tol=1e-12)
    assert [found["calibration_slope"], found["calibration_intercept"]] == close([line.params[1], shift.params[0]])
    assert found["intervals"]["calibration_slope"] == close(line.conf_int()[1])
    assert found["intervals"]["calibration_intercept"] == close(shift.conf_int()[0])
    statistic = 2 * (line.llf - family.loglike(event, table.risk.to_numpy()))
    assert results["evaluation"]["external"]["unreliability_p"] == pytest.approx(chi2.sf(statistic, 2), rel=1e-6)


def test_paired_delong_tests(binary):
    table, results = binary
    details, event = results["evaluation"]["external"], table.event.to_numpy(bool)
    for found, rival in [
        (details["comparators"]["old_score"]["difference"], table.old_score),
        (details["differences"]["rough"], table.score_rough),
    ]:
        areas, covariance = delong(event, table.score.to_numpy(), rival.to_numpy())
        gap, error = areas[0] - areas[1], np.sqrt([1, -1] @ covariance @ [1, -1])
        assert [found["low"], found["high"]] == around(gap, error)
        assert found["p"] == close(2 * norm.sf(abs(gap) / error))


def test_survival_measures(survival):
    table, results = survival
    found, outcome = results["external"]["ensemble"], Surv.from_arrays(table.event == 1, table.time)
    assert found["c_index"] == close(concordance_index_censored(table.event == 1, table.time, table.score)[0])
    assert found["uno_c"] == close(concordance_index_ipcw(outcome, outcome, table.score, tau=8)[0])
    assert found["auc"] == close(cumulative_dynamic_auc(outcome, outcome, table.score, 8)[0][0])
    assert found["brier"] == close(brier_score(outcome, outcome, 1 - table.risk, 8)[1][0])
    observed = 1 - KaplanMeierFitter().fit(table.time, table.event).predict(8)
    assert found["observed_expected"] == close(observed / table.risk.mean())
    predictor = np.log(-np.log(1 - table[["risk"]]))
    cox = sm.PHReg(table.time, predictor, table.event * (table.time <= 8), ties="efron").fit()
    assert found["intervals"]["calibration_slope"] == around(cox.params[0], cox.bse[0])


def test_survival_measures_that_rest_on_censoring_weights(survival):
    table, results = survival
    found, lost = results["external"]["ensemble"], KaplanMeierFitter().fit(table.time, 1 - table.event)
    known = table[(table.event == 1) | (table.time > 8)]
    weights, event = 1 / lost.predict(known.time.clip(upper=8)).to_numpy(), (known.time <= 8).to_numpy() * 1
    assert found["average_precision"] == close(average_precision_score(event, known.risk, sample_weight=weights))
    odds = np.log(known.risk / (1 - known.risk)).to_numpy()
    shift = sm.GLM(event, odds**0, sm.families.Binomial(), offset=odds, var_weights=weights)
    assert found["intervals"]["calibration_intercept"] == close(shift.fit(cov_type="HC0", tol=1e-12).conf_int()[0])
    errors = sm.WLS((event - known.risk.to_numpy()) ** 2, odds**0, weights).fit(cov_type="HC0")
    assert found["intervals"]["brier"] == close(errors.conf_int()[0])


@pytest.mark.parametrize("seed", range(4))
def test_each_rows_part_in_c_with_ties_weights_and_repeated_patients(seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"time": random.integers(0, 8, 70) * 1.0, "lost": random.random(70) < 0.4})
    rows = rows.sort_values(["time", "lost"])
    time, event, score = rows.time.to_numpy(), ~rows.lost.to_numpy(), random.integers(0, 6, 70) * 1.0
    weights, patient = random.uniform(1, 3, 70), random.permutation(70) // 2
    later = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    pairs = (event * weights)[:, None] * later
    right = pairs * (np.sign(np.subtract.outer(score, score)) / 2 + 0.5)
    deviation = right - pairs * right.sum() / pairs.sum()
    size = np.where(event, event.sum(), (~event).sum())
    part = (deviation.sum(axis=0) + deviation.sum(axis=1)) / pairs.sum() * np.sqrt(size / (size - 1))
    found = count_pairs(time, event, score[None], weights)
    assert found.concordance[0] == close(right.sum() / pairs.sum())
    assert standard_error(found.influence, patient)[0] == close(np.linalg.norm(np.bincount(patient, part)))

    observed = horizon_weights(Outcomes(time, event, 5.0)) @ (event & (time <= 5)) / 70
    assert observed == close(1 - KaplanMeierFitter().fit(time, event).predict(5))


def test_intervals_of_c_and_the_auc_at_the_horizon_cover_the_truth():
    """Over 1,000 cohorts of 300. The true values are scikit-survival's, on 20,000 patients."""

    def drawn(seed, patients):
        table = cohort(seed, patients, columns=2).sort_values("time")
        return table.time.to_numpy(), table.event.to_numpy(bool), table.x0.to_numpy()

    time, event, score = drawn(1000, 20_000)
    outcome = Surv.from_arrays(event, time)
    truth = concordance_index_censored(event, time, score)[0], cumulative_dynamic_auc(outcome, outcome, score, 8)[0][0]
    found, patient = [], np.arange(300)
    for seed in range(1000):
        time, event, score = drawn(seed, 300)
        pairs, outcomes = count_pairs(time, event, score[None]), Outcomes(time, event, 8.0)
        auc = measure_ranking(outcomes, score, horizon_weights(outcomes), patient, survival=True)["auc"]
        found.append([(pairs.concordance[0], standard_error(pairs.influence, patient)[0]), auc])
    values, errors = np.transpose(found)
    assert errors.mean(axis=1) == pytest.approx(values.std(axis=1), rel=0.07)
    assert (np.abs(values.T - truth) < Z * errors.T).mean(axis=0) == pytest.approx([0.95, 0.95], abs=0.02)


def test_a_horizon_that_nobody_reaches_is_not_estimable():
    table = generated(300, sites=1)
    results = validated(table.assign(event=table.event * (table.time < 5), time=table.time.clip(upper=5)), "survival")[
        1
    ]
    found = results["external"]["ensemble"]
    assert found["c_index"] > 0.7 and found["brier"] is found["auc"] is found["uno_c"] is None


def test_random_effects_equal_metafors_on_the_bcg_trials():
    """rma(yi, vi, test = "knha") on escalc("RR", tpos, tneg, cpos, cneg, data = dat.bcg); Colditz et al. 1994."""
    tpos = np.array([4, 6, 3, 62, 33, 180, 8, 505, 29, 17, 186, 5, 27])
    tneg = np.array([119, 300, 228, 13536, 5036, 1361, 2537, 87886, 7470, 1699, 50448, 2493, 16886])
    cpos = np.array([11, 29, 11, 248, 47, 372, 10, 499, 45, 65, 141, 3, 29])
    cneg = np.array([128, 274, 209, 12619, 5761, 1079, 619, 87892, 7232, 1600, 27197, 2338, 17825])
    ratios = np.log(tpos / (tpos + tneg) * (cpos + cneg) / cpos)
    variances = 1 / tpos - 1 / (tpos + tneg) + 1 / cpos - 1 / (cpos + cneg)
    found = pool(list(map(Estimate, ratios, variances)))
    printed = {"value": -0.7145, "low": -1.1084, "high": -0.3206, "tau2": 0.3132, "i2": 0.9222}
    assert {key: found[key] for key in printed} == pytest.approx(printed, abs=6e-5)

    weighted = sm.WLS(ratios, ratios**0, 1 / (variances + found["tau2"])).fit()
    assert [found["low"], found["high"]] == close(weighted.conf_int()[0])
    reach = 2.200985160 * np.sqrt(found["tau2"] + weighted.bse[0] ** 2)  # t on 11 degrees of freedom
    assert [found["prediction_low"], found["prediction_high"]] == close(found["value"] + np.array([-reach, reach]))
    assert found["q_p"] == pytest.approx(sm.stats.combine_effects(ratios, variances).test_homogeneity().pvalue, 1e-6, 0)
