import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.duration.hazard_regression import PHReg

import wardlink
from support import cohort, public_data, study_for


def adjusted(table, kind="survival", min_patients=1, **options):
    use = ["cox" if kind == "survival" else "logistic"]
    study = study_for(table, kind, use, cross_site=False, **options)
    results = wardlink.simulate(study, table, site_column="site", min_patients=min_patients).results
    return {row["term"]: row for row in results["adjusted"]["coefficients"]} or results["adjusted"]["refusal"]


def awkward_cohort(seed, sites):
    random = np.random.default_rng(seed)
    table = cohort(seed, patients=150)
    return table.assign(
        site=random.choice(sites, 150, p=random.dirichlet(np.full(sites, 2))),
        time=np.floor(table.time / 2),
        x1=7.35 + 0.05 * table.x1,
        x2=np.exp(table.x2) * 1e4,
        x3=(table.x3 > 0.3).astype(int),
    )


def test_lung_equals_r():
    # R survival 3.8.12: coxph(Surv(time, status) ~ age + sex + ph.ecog + strata(inst), lung)
    folder = public_data("studies/lung")
    found = wardlink.simulate(folder / "study.toml", folder / "all.csv", site_column="inst", min_patients=1)
    np.testing.assert_allclose(found.coefficients.coef, [0.009561341697, -0.5473566768, 0.5972532447], atol=1e-8)
    assert found.results["adjusted"]["log_likelihood"] == pytest.approx(-311.2495695, abs=1e-6)


@given(seed=st.integers(0, 10**6), sites=st.integers(1, 12))
def test_cox_equals_statsmodels_for_any_split_with_ties_and_zero_times(seed, sites):
    table = awkward_cohort(seed, sites)
    reference = PHReg(table.time + 1, table.filter(like="x"), table.event, strata=table.site, ties="efron").fit()
    found = adjusted(table).values()
    np.testing.assert_allclose([row["coef"] for row in found], reference.params, rtol=1e-6, atol=1e-10)
    np.testing.assert_allclose([row["se"] for row in found], reference.bse, rtol=1e-6)
    np.testing.assert_allclose([row["p"] for row in found], reference.pvalues, atol=1e-6)


@given(seed=st.integers(0, 10**6), sites=st.integers(1, 12))
def test_logistic_equals_statsmodels_for_any_split(seed, sites):
    table = awkward_cohort(seed, sites)
    reference = sm.Logit(table.event, sm.add_constant(table.filter(like="x"))).fit(disp=False, tol=1e-12)
    found = adjusted(table, "binary").values()
    np.testing.assert_allclose([row["coef"] for row in found], reference.params, rtol=1e-6, atol=1e-10)
    np.testing.assert_allclose([row["se"] for row in found], reference.bse, rtol=1e-6)


def test_a_dose_that_few_patients_get_is_not_clipped():
    table = cohort(patients=5000)
    table["x3"] = np.where(table.index < 12, 20 + 5 * table.x3, 0)
    reference = sm.Logit(table.event, sm.add_constant(table.filter(like="x"))).fit(disp=False)
    assert adjusted(table, "binary", min_patients=10)["x3"]["coef"] == pytest.approx(reference.params.x3, rel=1e-6)


def test_levels_and_missing_values_equal_statsmodels_on_dummies():
    table = cohort().assign(ward=np.resize(["a", "b", "c", "b"], 400))
    table.loc[::7, "x0"] = np.nan
    dummies = table.filter(like="x").fillna(0)
    dummies.insert(1, "gap", table.x0.isna())
    dummies = dummies.assign(b=table.ward == "b", c=table.ward == "c").astype(float)
    reference = PHReg(table.time, dummies, table.event, strata=table.site, ties="efron").fit()
    found = adjusted(table, features={"ward": {"levels": ["a", "b", "c"]}})
    assert found["ward=a"]["note"] == "reference level"
    for term, position in {"x0": 0, "x1": 2, "ward=b": 5, "ward=c": 6}.items():
        assert found[term]["coef"] == pytest.approx(reference.params[position], abs=1e-6)


@pytest.mark.parametrize("kind", ["survival", "binary"])
def test_columns_that_cannot_be_estimated_are_named_and_the_rest_go_on(kind):
    table = cohort()
    spared = (table.event == 0) & (table.x3 > 0.5)
    table = table.assign(
        xsum=table.x0 + 2 * table.x1, xsame=3.5, xspared=spared * 1, xbeds=(table.site == "s0") * 20 + 5
    )
    found = adjusted(table, kind, min_patients=10)
    assert "combination" in found["xsum"]["note"]
    assert "constant" in found["xsame"]["note"]
    assert "separates" in found["xspared"]["note"] and found["xspared"]["coef"] is None
    assert ("constant within every site" in found["xbeds"]["note"]) == (kind == "survival")
    rest = adjusted(table[~spared].drop(columns="xspared"), kind)
    assert found["x0"]["coef"] == pytest.approx(rest["x0"]["coef"], abs=1e-4)


def test_no_exact_sums_over_a_handful_of_events_or_a_wide_table():
    table = cohort()
    assert "fewer than about 10" in adjusted(table.assign(event=(table.index < 3) * 1), min_patients=10)
    assert "too many" in adjusted(cohort(patients=90, columns=30), min_patients=10)
