import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from lifelines.statistics import multivariate_logrank_test
from scipy import stats
from statsmodels.duration.survfunc import survdiff

from support import cohort, run_job, study_for, switch_noise_off
from wardlink_client.answers.description import _log_rank_sums
from wardlink_common.outcomes import Outcomes
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.base import Rows
from wardlink_common.small_cells import SmallCells
from wardlink_common.study import load_study
from wardlink_server.description import describe_cohort, significance

WARDS = {"ward": {"levels": ["a", "b", "c"]}}


def ward_cohort(patients=1500, seed=0):
    table, random = cohort(seed, patients), np.random.default_rng(seed)
    return table.assign(
        ward=np.where(table.x0 + 4 * random.normal(size=patients) > 1.5, "c", random.choice(["a", "b"], patients)),
        x1=np.clip(table.x1, -3, 3) * 12 + 60 + (table.site == "s1"),
        x2=table.x2.clip(-3, 3).where(random.random(patients) < np.where(table.site == "s0", 0.6, 0.95)),
        x3=(table.x3 > 0.5) * 1,
        xscore=np.minimum(random.poisson(15, patients), 15),
    )


def describe(table, min_patients=10, **sections):
    study = study_for(table, features=WARDS).model_dump(exclude_defaults=True)
    study = load_study(study | {"validation": {"subgroups": WARDS}} | sections)

    async def job(federation):
        rows = Rows(sites=study.training_sites(federation.sites))
        return await describe_cohort(federation, await survey_terms(federation, rows))

    return run_job(job, table, study, min_patients).get("cohort")


@pytest.fixture(scope="module")
def described():
    table = ward_cohort(6000)
    return table, describe(table)


def test_the_overall_column_is_exact(described):
    table, found = described
    features = found["overall"]["features"]
    assert found["overall"]["patients"] == len(table)
    for name in ("x1", "x2"):
        assert [features[name]["mean"], features[name]["sd"]] == pytest.approx([table[name].mean(), table[name].std()])
        quartiles = table[name].quantile([0.25, 0.5, 0.75]).to_numpy()
        assert features[name]["quartiles"] == pytest.approx(quartiles, abs=0.03 * table[name].std())
    assert features["xscore"]["quartiles"] == table.xscore.quantile([0.25, 0.5, 0.75]).tolist()
    assert features["x2"]["missing"] == table.x2.isna().sum()
    assert features["ward"]["counts"] == table.ward.value_counts().to_dict()
    assert features["x3"]["counts"] == {"yes": table.x3.sum()}


def test_groups_are_within_half_a_percent_of_their_rows(described):
    table, found = described
    outcome = np.where((table.event == 1) & (table.time <= 8), "event", "no event")
    for compared, labels in ((found["by_site"], table.site), (found["by_outcome"], outcome)):
        for label, part in table.groupby(labels):
            group = compared["groups"][label]
            own = group["features"]
            assert own["x1"]["mean"] == pytest.approx(part.x1.mean(), abs=0.005 * table.x1.std())
            assert own["x1"]["sd"] == pytest.approx(part.x1.std(), rel=0.015)
            shares = np.array([own["x3"]["counts"]["yes"], own["ward"]["counts"]["c"], own["x2"]["missing"]])
            expected = [part.x3.mean(), (part.ward == "c").mean(), part.x2.isna().mean()]
            assert shares / group["patients"] == pytest.approx(expected, abs=0.005)


def test_curves_and_their_intervals_are_within_half_a_percent_of_lifelines(described):
    table, found = described
    curves = found["survival"]["overall"]["groups"] | found["survival"]["subgroups"]["ward"]["groups"]
    for label, part in [("all patients", table), *table.groupby("ward")]:
        curve, reference = curves[label], KaplanMeierFitter().fit(part.time, part.event)
        expected = reference.survival_function_.join(reference.confidence_interval_).asof(curve["times"])
        assert np.abs(expected.to_numpy().T - [curve["survival"], curve["low"], curve["high"]]).max() < 0.005
        assert curve["at_risk"] == pytest.approx([(part.time >= time).sum() for time in curve["times"]], abs=15)


def test_without_noise_the_tests_are_scipys_and_statsmodels(monkeypatch):
    switch_noise_off(monkeypatch)
    monkeypatch.setattr(significance, "NOISE_VARIANCE", 0.0)
    table = ward_cohort()
    found = describe(table)
    p, test = found["by_site"]["p"], found["survival"]["subgroups"]["ward"]["log_rank"]
    assert p["x1"] == pytest.approx(stats.f_oneway(*(part.x1 for _, part in table.groupby("site"))).pvalue, rel=0.06)
    for name in ("ward", "x3"):
        assert p[name] == pytest.approx(stats.chi2_contingency(pd.crosstab(table.site, table[name])).pvalue, rel=0.05)
    expected, _ = survdiff(table.time, table.event * (table.time <= 8), table.ward, strata=table.site)
    assert test["chi_squared"] == pytest.approx(expected, abs=0.06) and test["df"] == 2
    site, rest = table.x1[table.site == "s1"], table.x1[table.site != "s1"]
    shift = found["by_site"]["groups"]["s1"]["features"]["x1"]["shift"]
    assert shift == pytest.approx((site.mean() - rest.mean()) / table.x1.std(), abs=0.01)


@given(seed=st.integers(0, 10**6), groups=st.integers(2, 4))
def test_each_statistic_equals_its_reference_on_exact_sums(seed, groups):
    table = cohort(seed, 120).assign(time=lambda rows: np.floor(rows.time)).sort_values("time")
    label = np.random.default_rng(seed).integers(groups, size=120)
    outcomes = Outcomes(table.time.to_numpy(), table.event.to_numpy(bool), np.inf)
    found = significance.log_rank(*_log_rank_sums(outcomes, label == np.arange(groups)[:, None]), noise=0)
    reference = multivariate_logrank_test(table.time, label, table.event)
    assert found == pytest.approx((reference.test_statistic, reference.p_value), abs=1e-6)

    parts = table.x0.groupby(label)
    within = np.average(parts.var(), weights=parts.size() - 1)
    found = significance.anova(parts.size().to_numpy(float), parts.mean().to_numpy(), within, noise=0)
    assert found == pytest.approx(stats.f_oneway(*(part for _, part in parts)).pvalue, abs=1e-6)
    counts = pd.crosstab(label, table.site).to_numpy(float)
    assert significance.chi_squared(counts, 0) == pytest.approx(stats.chi2_contingency(counts).pvalue, abs=1e-6)


def test_noise_does_not_make_small_alike_sites_look_different():
    table = cohort(patients=800, columns=40, sites=40).assign(ward="a")
    p = np.array([value for name, value in describe(table)["by_site"]["p"].items() if name != "ward"])
    assert (p < 0.05).sum() <= 5 and 0.3 < p.mean() < 0.7


@given(total=st.integers(20, 5000), small=st.integers(1, 9))
def test_a_total_less_its_published_cell_leaves_several_values_for_a_small_one(total, small):
    cells = SmallCells(10)
    published = cells.shown(total - small)
    assert cells.shown(small) is None
    assert sum(cells.shown(total - other) == published for other in range(-5, 15)) >= 5


def test_small_cells_are_hidden_and_subtraction_does_not_give_them_back():
    def recovered(min_patients):
        """Site s0 has 1 to 5 holders of each flag. Take the other sites' cells from the exact total."""
        found = describe(table, min_patients)
        sites = found["by_site"]["groups"]
        cells = {
            name: [group["features"][name]["counts"]["yes"] for group in (found["overall"], *sites.values())]
            for name in flags
        }
        guesses = [total - second - third for total, _, second, third in cells.values()]
        return [cell[1] for cell in cells.values()], np.array(guesses)

    table, random = ward_cohort(600), np.random.default_rng(1)
    flags, first = [f"xflag{number}" for number in range(40)], table.site == "s0"
    truth = np.arange(40) % 5 + 1
    for name, holders in zip(flags, truth, strict=True):
        table[name] = np.where(first, first.cumsum() <= holders, random.random(600) < 0.4) * 1
    with pytest.MonkeyPatch.context() as undefended:
        switch_noise_off(undefended)
        assert (recovered(1)[1] == truth).all()
    shown, guesses = recovered(10)
    assert shown == [None] * 40 and (guesses == truth).mean() < 0.35


def test_no_count_below_the_minimum_is_published():
    table = ward_cohort(300)
    table["ward"] = np.where(table.index < 3, "c", np.where(table.ward == "c", "a", table.ward))
    table.loc[[5, 6], "x1"] = np.nan
    found, counts = describe(table), []

    def collect(node):
        counts.extend([node.get("patients"), node.get("missing"), *node.get("counts", {}).values()])
        counts.extend(node.get("at_risk", ()))
        return node

    json.loads(json.dumps(found), object_hook=collect)
    assert len(counts) > 100 and not [count for count in counts if count and count < 10]
    overall = found["overall"]["features"]
    assert overall["x1"]["missing"] is None and overall["ward"]["counts"]["c"] is None
    assert overall["ward"]["counts"]["a"] % 5 == overall["ward"]["counts"]["b"] % 5 == 0
    assert list(found["survival"]["subgroups"]["ward"]["groups"]) == ["a", "b"]


def test_a_study_can_switch_description_off():
    assert describe(ward_cohort(300), report={"describe": False}) is None
