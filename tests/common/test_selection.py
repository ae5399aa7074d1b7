import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, ks_2samp
from statsmodels.stats.outliers_influence import variance_inflation_factor

import wardlink
from learning import binary_cohort, in_training, study_with
from support import run_job, switch_noise_off
from wardlink_common.ensemble.findings import describe_training
from wardlink_common.ensemble.training import train_ensemble
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.base import Rows
from wardlink_common.selection.inflation import keep_independent
from wardlink_common.selection.tests import chi_squared, keep_significant, kolmogorov_smirnov


def test_the_tests_agree_with_scipy():
    random = np.random.default_rng(0)
    samples = random.integers(0, 30, 900), random.integers(2, 32, 700)
    counts = np.array([np.bincount(sample, minlength=32) for sample in samples], float)
    assert kolmogorov_smirnov(counts, 0) == pytest.approx(ks_2samp(*samples, method="asymp").pvalue, rel=0.1)
    assert chi_squared(counts[:, 5:9], 0) == pytest.approx(chi2_contingency(counts[:, 5:9]).pvalue)


@pytest.mark.parametrize(("test", "cells"), [(kolmogorov_smirnov, 32), (chi_squared, 2)])
def test_noise_adds_no_false_findings(test, cells):
    random = np.random.default_rng(0)
    counts = random.multinomial([200, 30], np.full(cells, 1 / cells), (1000, 2)) + random.normal(size=(1000, 2, cells))
    assert np.mean([test(own, 1) < 0.05 for own in counts]) < 0.065


def test_each_kind_of_feature_is_tested_on_its_measured_values():
    table, random = binary_cohort(columns=4), np.random.default_rng(3)
    table = table.assign(
        x1=(table.x1 > 0) * 1,
        x2=table.x2.mask((table.event == 1) & (random.random(len(table)) < 0.6)),
        xward=np.where(table.x0 > 0.5, "a", random.choice(["b", "c"], len(table))),
        xbed=random.choice(["a", "b", "c"], len(table)),
    )
    levels = {name: {"levels": ["a", "b", "c"]} for name in ("xward", "xbed")}
    study = study_with(table, features=levels, select={"tests": 0.001})
    kept = in_training(lambda training: keep_significant(training, 0.001), table, study)
    assert set(kept.columns.by_feature()) == {"x0", "x1", "xward"}


def collinear():
    table = binary_cohort()
    return table.assign(x4=table.x2 + table.x3 + 0.1 * table.x4, x5=table.x0 + 0.8 * table.x5)


def test_inflation_factors_agree_with_statsmodels(monkeypatch):
    switch_noise_off(monkeypatch)
    table = collinear()
    kept = in_training(lambda training: keep_independent(training, 10), table, study_with(table, select={"vif": 10}))
    names = list(kept.columns.by_feature())
    assert names == ["x0", "x1", "x2", "x3", "x5"] and kept.notes["vif"]["x4"] > 50
    design = table[names].assign(one=1.0).to_numpy()
    expected = [variance_inflation_factor(design, column) for column in range(5)]
    np.testing.assert_allclose([kept.notes["vif"][name] for name in names], expected, rtol=0.02)


def selection_of(table, kind="binary", **select):
    async def job(federation):
        survey = await survey_terms(federation, Rows(sites=federation.sites))
        trained = await train_ensemble(federation, federation.sites, survey, survey.usable)
        return (await describe_training(federation, trained))["selection"]

    return run_job(job, table, study_with(table, kind, use=["lasso"], select=select))


def test_pruning_survives_the_noise():
    kept = selection_of(collinear(), vif=10)["kept"]
    assert sum(kept.values()) == 25 and kept["x0"] == kept["x1"] == kept["x5"] == 5


@pytest.mark.parametrize("select", [{"lasso": True}, {"tests": 0.01}, {"forest": {"top": [1, 2, 4, 99]}}])
def test_each_method_keeps_the_signal_and_drops_most_noise(select):
    found = selection_of(binary_cohort(patients=900, columns=30), **select)
    assert found["kept"]["x0"] == found["kept"]["x1"] == 5 and found["steps"][0]["features"] < 15
    if "forest" in select:
        curve = {point["k"]: point["concordance"] for point in found["curve"]}
        assert list(found["ranks"])[:2] == ["x0", "x1"] and list(curve) == [1, 2, 4, 30]
        assert curve[found["k"]] == max(curve.values()) > curve[1] + 0.02


def test_selection_among_pure_noise_finds_nothing_out_of_fold():
    """Ranked on all patients instead, the best of 300 columns would give an AUC well above 0.6."""
    table = binary_cohort(patients=300, columns=300)
    table["event"] = np.random.default_rng(1).permutation(table.event)
    curve = pd.DataFrame(selection_of(table, forest={"top": [5, 10, 20], "repeats": 3})["curve"])
    assert abs(curve.concordance.mean() - 0.5) < 0.07


def test_too_many_features_to_prune_are_refused():
    table = binary_cohort(patients=100, columns=201)
    with pytest.raises(wardlink.WardlinkError, match="201 features are too many"):
        selection_of(table, vif=10)
