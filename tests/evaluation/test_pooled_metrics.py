"""What is pooled through perturbed sums, against row-level references on the same rows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from dcurves import dca
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score
from sksurv.metrics import concordance_index_censored
from statsmodels.stats.proportion import proportion_confint

from fixed_models import changed, generated, imperfect_model, validate_at, validated
from support import switch_noise_off

SUBGROUPS = {"sex": {"levels": ["female", "Male", "other"]}, "x1": {"cuts": [0]}}


def near(value, tolerance=0.005):
    return pytest.approx(value, abs=tolerance)


def column(rows, name):
    return [row[name]["value"] for row in rows]


def within_sites(table, score, weight=lambda rows: min(rows.event.sum(), (1 - rows.event).sum() + 1)):
    sites = [rows for _, rows in table.groupby("site") if rows.event.nunique() == 2]
    return np.average([roc_auc_score(rows.event, rows[score]) for rows in sites], weights=list(map(weight, sites)))


@pytest.fixture(scope="module")
def thousand():
    return validated(generated(1000, sites=4), "binary")


@pytest.fixture(scope="module")
def large():
    """A share's noise is one over its denominator, so subgroups and single thresholds need more patients."""
    table = generated(6000, sites=3)
    table.loc[::7, "old_score"] = np.nan
    lead = {"column": "time", "cuts": [2]}
    return validated(
        table, "binary", subgroups=SUBGROUPS, comparators=["old_score"], thresholds=[0.4], time_to_outcome=lead
    )


def test_areas_and_totals_on_a_thousand_patients(thousand):
    table, results = thousand
    found = results["external"]["ensemble"]
    assert found["auc"] == near(roc_auc_score(table.event, table.risk))
    assert results["external"]["rough"]["auc"] == near(roc_auc_score(table.event, table.score_rough))
    assert found["average_precision"] == near(average_precision_score(table.event, table.risk))
    assert found["brier"] == near(brier_score_loss(table.event, table.risk), 1e-6)
    assert found["observed_expected"] == near(table.event.sum() / table.risk.sum(), 1e-6)


def test_the_decision_curve_on_a_thousand_patients(thousand):
    table, results = thousand
    curve = [row for row in results["evaluation"]["external"]["curve"] if row["threshold"] <= 0.5]
    expected = dca(table.copy(), "event", ["risk"], [row["threshold"] for row in curve]).groupby("model").net_benefit
    assert len(curve) > 15 and column(curve, "net_benefit") == near(expected.get_group("risk").tolist())
    assert [row["treat_all"] for row in curve] == near(expected.get_group("all").tolist(), 1e-6)


def test_the_calibration_line_on_a_thousand_patients(thousand):
    table, results = thousand
    found, odds = results["external"]["ensemble"], np.log(table.risk / (1 - table.risk)).to_numpy()
    line = sm.Logit(table.event.to_numpy(), sm.add_constant(odds)).fit(disp=False)
    shift = sm.GLM(table.event.to_numpy(), odds**0, sm.families.Binomial(), offset=odds).fit()
    assert found["intervals"]["calibration_slope"] == near(line.conf_int()[1])
    assert found["intervals"]["calibration_intercept"] == near(shift.conf_int()[0])


def test_threshold_tables(large):
    table, results = large
    details = results["evaluation"]["external"]
    for row in details["curve"] + details["operating_points"]:
        flagged, event = table.risk >= row["threshold"], table.event == 1
        assert row["flagged_per_1000"] == near(1000 * flagged.mean(), 5)
        shares = {"sensitivity": flagged[event], "specificity": ~flagged[~event]}
        for name, hits in (shares | {"ppv": event[flagged], "npv": ~event[~flagged]}).items():
            expected = [hits.mean(), *proportion_confint(hits.sum(), len(hits), method="wilson")]
            assert list(row[name].values()) == near(expected, max(0.005, 4 / len(hits)))
    assert [(row["rule"], row["threshold"]) for row in details["operating_points"]] == [("declared", 0.4)]


def test_the_calibration_plot(large):
    table, results = large
    details = results["evaluation"]["external"]
    edges = [0, *(row["threshold"] for row in details["curve"]), 1][::4]
    groups = table.groupby(pd.cut(table.risk, edges, right=False), observed=True)
    assert [row["predicted"] for row in details["calibration"]] == near(groups.risk.mean().tolist())
    assert column(details["calibration"], "observed") == near(groups.event.mean().tolist())


def test_subgroups_windows_and_a_comparator_with_gaps(large):
    table, results = large
    details = results["evaluation"]["external"]
    for found, rows in [
        (details["subgroups"]["sex"]["Male"], table[table.sex == "male "]),
        (details["subgroups"]["x1"]["0 or more"], table[table.x1 >= 0]),
    ]:
        assert found["auc"]["value"] == near(within_sites(rows, "risk")) and found["patients"] == near(len(rows), 6)
        assert found["observed_expected"]["value"] == near(rows.event.sum() / rows.risk.sum())
    assert set(details["subgroups"]["sex"]["other"].values()) == {None}
    early = table[(table.event == 0) | (table.time < 2)]
    assert details["auc_by_time"][0]["auc"]["value"] == near(within_sites(early, "risk"))
    scored = table.dropna()
    gap = within_sites(scored, "risk") - within_sites(scored, "old_score")
    assert details["comparators"]["old_score"]["difference"]["value"] == near(gap)


def test_a_perturbed_comparison_has_the_interval_of_an_exact_one():
    table = generated(1500, sites=2).assign(everyone="yes")
    table.loc[:1, "old_score"] = np.nan
    gaps, whole = (
        validated(rows, "survival", comparators=["old_score"])[1]["evaluation"]["external"]["comparators"]["old_score"]
        for rows in (table, table[2:])
    )
    for part in ("model", "rival", "difference"):
        assert gaps[part] == near(whole[part]) and gaps[part] != whole[part]


def test_survival_over_several_sites():
    table, results = validated(generated(4000, sites=2), "survival")
    found, details = results["external"]["ensemble"], results["evaluation"]["external"]
    predictor = np.log(-np.log(1 - table[["risk"]]))
    cox = sm.PHReg(table.time, predictor, table.event * (table.time <= 8), strata=table.site, ties="efron").fit()
    assert found["calibration_slope"] == near(cox.params[0])
    curve = details["curve"][2:14:4]
    thresholds = [row["threshold"] for row in curve]
    expected = dca(table.copy(), "event", ["risk"], thresholds, time=8, time_to_outcome_col="time")
    assert column(curve, "net_benefit") == near(expected[expected.model == "risk"].net_benefit.tolist())


def test_sites_too_small_for_their_own_results_still_count():
    table, results = validated(generated(1200, sites=120), "survival")
    found = results["external"]["ensemble"]
    sites = [rows for _, rows in table.groupby("site") if rows.site.iloc[0] in found["small_sites"][0]["sites"]]
    each = [concordance_index_censored(rows.event == 1, rows.time, rows.score)[0] for rows in sites]
    weights = [min(rows.event.sum(), 11 - rows.event.sum()) for rows in sites]
    assert len(sites) > 60 and found["small_sites"][0]["c_index"] == near(np.average(each, weights=weights))


def test_repeated_rows_count_as_their_patient(monkeypatch):
    switch_noise_off(monkeypatch)
    once = generated(1500, sites=1)
    twice = pd.concat([once, once.assign(x0=once.x0 - 1)], ignore_index=True)
    model = imperfect_model(once, "binary", thresholds=[0.5])
    repeated = type(model)(changed(model.study, rows_per_patient=2), model.fitted)
    single, double = validate_at(model, once), validate_at(repeated, pd.concat([once, once]))
    for name in ("auc", "brier", "calibration_slope"):
        expected = single["external"]["ensemble"]["intervals"][name]
        assert double["external"]["ensemble"]["intervals"][name] == near(expected, 1e-4)
    [first], [daily] = (
        found["evaluation"]["external"]["operating_points"] for found in (single, validate_at(repeated, twice))
    )
    assert daily["ever_flagged"]["value"] == near(first["sensitivity"]["value"], 1e-6)
    assert daily["sensitivity"]["value"] < first["sensitivity"]["value"] - 0.1
