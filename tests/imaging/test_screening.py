import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import norm
from statsmodels.stats.multitest import multipletests

from image_support import FIRST_ORDER, after_survey, image_study, sites_with_features
from support import cohort, switch_noise_off
from wardlink_common.imaging.screening import screen_images, significant, z_scores
from wardlink_common.questions.base import Rows
from wardlink_common.questions.imaging import SCORE_NOISE, VARIANCE_NOISE, DuplicateVotes, ScreeningSums
from wardlink_common.study.images import Screening

CLINICAL_TERMS = 8


def noise(table, width=18, seed=1):
    return np.random.default_rng(seed).normal(size=(len(table), width))


def sums(sites, adjust_for=()):
    width = sites[0].cohort.terms.shape[1] - 1
    columns, adjust_for = np.arange(CLINICAL_TERMS, width), np.array(adjust_for, np.int64)

    def ask(federation, survey):
        rows = Rows(sites=federation.sites)
        return federation.total(ScreeningSums(rows=rows, scanned=width, columns=columns, adjust_for=adjust_for))

    return after_survey(ask, sites)


def screened(sites, rows=None):
    """The positions, among the X-ray features, of those that pass."""

    def screen(federation, survey):
        return screen_images(federation, rows or Rows(sites=federation.sites), survey, survey.usable)

    return [term - CLINICAL_TERMS for term in after_survey(screen, sites).tolist() if term >= CLINICAL_TERMS]


def reference_statistic(kind, table, feature, clinical):
    """statsmodels' score and efficient information at one site, with the clinical model fitted."""
    design = np.column_stack([feature, table[clinical]])
    design = np.clip((design - design.mean(axis=0)) / design.std(axis=0), -4, 4)
    if kind == "binary":
        design = sm.add_constant(design, prepend=False)

    def model(columns):
        if kind == "binary":
            return sm.Logit(table.event.to_numpy(), columns)
        return sm.PHReg(table.time.to_numpy(), columns, table.event.to_numpy(), ties="efron")

    null = np.append(0, model(design[:, 1:]).fit(disp=0).params if design.shape[1] > 1 else [])
    information = -model(design).hessian(null)
    return model(design).score(null)[0], 1 / np.linalg.inv(information)[0, 0]


@pytest.mark.parametrize("kind", ["survival", "binary"])
@pytest.mark.parametrize("clinical", [[], ["x0", "x1"]])
def test_the_sums_are_the_score_test_of_statsmodels_among_scanned_patients(monkeypatch, kind, clinical):
    switch_noise_off(monkeypatch)
    monkeypatch.setattr("wardlink_common.imaging.score_test.RIDGE", 1e-9)
    table = cohort(patients=600).round({"time": 0})
    features = noise(table) + table[["x0"]].to_numpy() * np.linspace(0, 1, 18)
    features[::4] = np.nan
    sites = sites_with_features(table, image_study(table, kind, xray={"extraction": FIRST_ORDER}), features)
    found = sums(sites, [0, 2][: len(clinical)]) * [[SCORE_NOISE], [VARIANCE_NOISE]]
    scanned = table[~np.isnan(features[:, 0])]
    for column in (0, 17):
        expected = np.sum(
            [reference_statistic(kind, at, features[at.index, column], clinical) for _, at in scanned.groupby("site")],
            axis=0,
        )
        assert (np.abs(found[:, column] - expected) < [0.05, 0.19]).all()  # three sites' rounding


@pytest.mark.parametrize("patients", [90, 900])
def test_with_its_noise_the_test_passes_one_null_feature_in_twenty(patients):
    table = cohort(patients=patients)
    sites = sites_with_features(table, image_study(table, xray={}), noise(table, 1311))
    assert 0.03 < np.mean(np.abs(z_scores(sums(sites))) > 1.96) < 0.07


def test_the_false_discovery_rule_is_that_of_statsmodels():
    z = np.random.default_rng(0).normal(size=500) + np.linspace(0, 3, 500)
    expected = multipletests(2 * norm.sf(np.abs(z)), 0.05, "fdr_bh")[0]
    assert set(significant(z, Screening(rule="fdr"))) == set(np.flatnonzero(expected)) != set()


def test_near_duplicates_are_pruned_even_when_they_fill_a_round():
    table = cohort(patients=600)
    features = noise(table, 1311)
    features[:, :200] = np.exp((table[["x0"]].to_numpy() + 0.1 * features[:, :200]) / 3)
    features[:, 200] = table.x0 + 1.2 * features[:, 200]
    features[:, 201:204] = table[["x1"]].to_numpy() * [1, -2, 3]
    study = image_study(table, xray={}, screening={"rule": "fdr", "level": 0.001})
    first, second, third = screened(sites_with_features(table, study, features))
    assert first < 200 == second < third < 204


def test_adjusting_drops_a_feature_that_only_repeats_a_clinical_one():
    table = cohort(patients=900)
    features = noise(table)
    features[:, :2] += table[["x0", "x1"]].to_numpy()
    for adjust_for, expected in (([], [0, 1]), (["x0"], [1])):
        screening = {"rule": "p", "level": 0.001, "adjust_for": adjust_for}
        study = image_study(table, xray={"extraction": FIRST_ORDER}, screening=screening)
        assert screened(sites_with_features(table, study, features)) == expected


@pytest.mark.parametrize("kind", ["survival", "binary"])
def test_neither_a_scanner_nor_having_been_scanned_passes(kind):
    table = cohort(patients=900)
    table.loc[(table.site == "s0") & (table.index % 4 > 0), "event"] = 0
    features = noise(table) + 5 * (table[["site"]].to_numpy() == "s0")
    features[(table.event == 0) & (table.index % 5 < 3)] = np.nan
    study = image_study(table, kind, xray={"extraction": FIRST_ORDER}, screening={"rule": "p", "level": 0.001})
    assert screened(sites_with_features(table, study, features)) == []


def test_a_fold_sees_no_outcome_of_its_held_out_patients_or_of_a_left_out_site(monkeypatch):
    def folds_by_id(cohort, *others):
        return np.array([int(patient[1:]) % 5 for patient in cohort.ids])

    monkeypatch.setattr("wardlink_client.workspace.assign_folds", folds_by_id)
    table = cohort(patients=600)
    features, study = noise(table, 1311), image_study(table, xray={}, screening={"rule": "p"})
    rows = Rows(sites=("s0", "s1"), fold=2)

    def with_outcomes_following_a_feature(where):
        changed = table.copy()
        changed.loc[where, ["time", "event"]] = np.column_stack([np.exp(-features[where, 5]), np.ones(where.sum())])
        return screened(sites_with_features(changed, study, features), rows)

    unchanged = screened(sites_with_features(table, study, features), rows)
    assert unchanged == with_outcomes_following_a_feature((table.index % 5 == 2) | (table.site == "s2")) != []
    assert unchanged != with_outcomes_following_a_feature(table.index % 5 == 1)


def test_votes_say_nothing_of_features_that_are_not_near_duplicates(monkeypatch):
    switch_noise_off(monkeypatch)
    table = cohort(patients=200, sites=1)
    features = noise(table) + 0.7 * table[["x0"]].to_numpy()
    features[:, 1] = -features[:, 0]
    sites = sites_with_features(table, image_study(table, xray={"extraction": FIRST_ORDER}), features)
    columns = CLINICAL_TERMS + np.arange(18)
    question = DuplicateVotes(rows=Rows(sites=("s0",)), scanned=CLINICAL_TERMS + 18, columns=columns, correlation=0.9)
    duplicates, *others, full = after_survey(lambda federation, survey: federation.total(question), sites)
    assert duplicates == full > 0 and not any(others)
