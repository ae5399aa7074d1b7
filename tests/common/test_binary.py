from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from patsy import cr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import wardlink
from learning import binary_cohort, in_training, study_with, terms_of
from support import cohort, message_link, public_data, run_job, sites_for, switch_noise_off
from wardlink_common.ensemble.training import train_ensemble
from wardlink_common.learners.catalogue import LEARNERS, chosen_learners
from wardlink_common.learners.elastic_net import fit_elastic_net
from wardlink_common.models.linear import Linear
from wardlink_common.models.splines import natural_basis
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.base import Rows
from wardlink_common.questions.fitting import Balance, Gradient
from wardlink_server.run import run_study
from wardlink_simulations.cohorts.papers import PAPERS, paper_cohort
from wardlink_simulations.direct_link import DirectLink

SITES = Path(__file__).parents[2] / "sites"


def test_the_splines_span_patsys_natural_cubic_splines():
    x, knots = np.linspace(-2, 2, 60), np.array([-2, -0.4, 0.7, 2])
    ours, theirs = natural_basis(x[:, None], knots[None])[:, :, 0].T, cr(x, knots=knots[1:-1])
    np.testing.assert_allclose(ours @ np.linalg.lstsq(ours, theirs)[0], theirs, atol=1e-9)


def test_the_elastic_net_on_splines_equals_scikit_learn(monkeypatch):
    switch_noise_off(monkeypatch)
    monkeypatch.setattr("wardlink_common.learners.optimiser.TOLERANCE", 0.003)
    table = binary_cohort(patients=600).assign(x0=lambda table: np.exp(table.x0 / 2))

    async def job(training):
        return training, (await fit_elastic_net(training)).scorers["ridge 30, lasso 0.4"]

    training, found = in_training(job, table, study_with(table))
    inputs = found.form.inputs(training.columns.preprocessing.design(terms_of(table)))
    lasso = 0.4 * np.sqrt(training.information)
    reference = LogisticRegression(
        C=1 / (30 + lasso), l1_ratio=lasso / (30 + lasso), solver="saga", tol=1e-9, max_iter=10**4, random_state=0
    )
    assert inputs.shape[1] == 18 and np.abs(inputs).max() <= 4.01
    np.testing.assert_allclose(found.weights[:-1], reference.fit(inputs.astype(float), table.event).coef_[0], atol=3e-4)


def test_class_weights_equal_scikit_learns(monkeypatch):
    switch_noise_off(monkeypatch)
    table = binary_cohort(intercept=-2.5)

    async def job(training):
        fitted = await training.balanced().fit("logistic", Linear(columns=training.width), {"": (5, 0)})
        return training.columns.preprocessing.apply(terms_of(table)), fitted.scorers[""].weights

    design, weights = in_training(job, table, study_with(table, balance="weights"))
    odds = table.event.mean() / (1 - table.event.mean())
    reference = LogisticRegression(C=1 / 5, class_weight={0: odds, 1: 1}, tol=1e-9).fit(design, table.event)
    np.testing.assert_allclose(weights, np.append(reference.coef_, reference.intercept_), atol=3e-3)


def test_each_balance_has_its_own_secret_term():
    """With one term for both, the difference of two gradients would be one class's exact sum."""

    async def job(training):
        form = Linear(columns=training.width)
        zeros = np.zeros((1, form.size), "f4")
        return Gradient(
            rows=training.rows, loss="logistic", preprocessing=training.columns.preprocessing, form=form, weights=zeros
        )

    table = binary_cohort(patients=100)
    plain = in_training(job, table, study_with(table))
    balanced = plain.replace(balance=Balance(events=1, others=0.5, by_sampling=False))
    assert plain.measures() != balanced.measures() and not balanced.allowed_in(study_with(table))


@pytest.mark.parametrize(
    ("balance", "use"),
    [("none", list(LEARNERS["binary"])), ("weights", ["logistic", "boosting"]), ("undersample", ["svm", "forest"])],
)
def test_every_learner_gives_calibrated_risks(balance, use):
    table = binary_cohort(patients=5000, columns=4, intercept=-2.2)
    train, test = table[:2000], table[2000:]

    async def job(federation):
        survey = await survey_terms(federation, Rows(sites=federation.sites))
        return await train_ensemble(federation, federation.sites, survey, survey.usable)

    trained = run_job(job, train, study_with(table, use=use, balance=balance))
    assert (trained.folds[0].balance is None) == (balance == "none")
    for name, scores in zip(use, trained.ensemble.learner_scores(terms_of(test)), strict=True):
        risk = trained.curves[name].risk(scores)
        thirds = test.truth.groupby(pd.qcut(risk, 3, labels=False, duplicates="drop"))
        assert roc_auc_score(test.event, risk) > roc_auc_score(test.event, test.truth) - 0.03, name
        assert (
            thirds.mean() - thirds.apply(lambda own, risk=risk: risk[own.index - 2000].mean())
        ).abs().max() < 0.04, name


def test_deep_networks_and_neighbours_find_what_a_line_cannot():
    table = cohort(patients=3000, columns=3)
    log_odds = 2 * table.x0 * table.x1 + 0.6 * table.x0 + 0.6 * table.x1
    table["event"] = (np.random.default_rng(1).logistic(size=3000) < log_odds) * 1
    study = study_with(
        table,
        use=["logistic", "mlp", "wide_deep", "knn"],
        mlp={"hidden": [16, 8], "activation": "relu"},
        wide_deep={"groups": {"pair": ["x[01]"]}},
    )
    model = wardlink.simulate(study, table[:2000], site_column="site").model
    scores = model.predict(table[2000:], learners=True).filter(like="score_")
    found = {name: roc_auc_score(table.event[2000:], score) for name, score in scores.items()}
    assert found.pop("score_logistic") + 0.1 < min(found.values()), found


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("survival", {"balance": "weights"}, "only a binary outcome"),
        ("survival", {"use": ["bedside"]}, "not a learner for a survival"),
        ("binary", {"use": ["forest", "forest"]}, "twice"),
        ("binary", {"bedside": {"items": 5}}, "not asked for"),
        ("binary", {"use": ["bedside"], "bedside": {"cuts": {"X0": [1]}}}, "Did you mean 'x0'"),
        ("binary", {"wide_deep": {"groups": {"labs": ["lab*"]}}}, "no feature matches"),
        ("binary", {"mlp": {"hidden": [0]}}, "learners.mlp.hidden"),
    ],
)
def test_options_that_cannot_work_are_refused(kind, options, message):
    with pytest.raises(wardlink.WardlinkError, match=message):
        chosen_learners(study_with(cohort(), kind, **options))


@pytest.mark.parametrize("impute", ["neighbours", "trees"])
def test_a_tiny_cohort_goes_through_every_method(impute):
    table = binary_cohort(patients=36, columns=3)
    table.loc[::2, "x2"] = np.nan
    select = {"tests": 0.05, "vif": 5, "lasso": True, "forest": {"repeats": 1}}
    use = ["elastic_net", "knn", "bedside", "forest"]
    study = study_with(table, use=use, impute=impute, select=select, balance="undersample")
    assert wardlink.simulate(study, table, site_column="site").model.predict(table).risk.between(0, 1).all()


def test_the_options_give_the_same_model_over_the_masked_protocol():
    table = binary_cohort(patients=300, columns=3)
    table.loc[::3, "x2"] = np.nan
    study = study_with(
        table,
        use=["elastic_net", "wide_deep", "knn", "bedside"],
        impute="trees",
        balance="undersample",
        select={"tests": 0.9, "vif": 10, "forest": {"repeats": 1, "top": [3]}},
    )
    direct, masked = (run_study(study, link(sites_for(table, study)), seed=0) for link in (DirectLink, message_link))
    assert direct.model.fitted.digest == masked.model.fitted.digest and masked.results["bedside"]["items"]


@pytest.mark.parametrize("paper", PAPERS)
def test_each_papers_study_runs_on_its_generated_cohort(paper):
    study = wardlink.load_study(SITES / f"{paper}.study.toml").model_dump(exclude_defaults=True)
    study["validation"] = study.get("validation", {}) | {"cross_site": False}
    study["report"] = study.get("report", {}) | {"describe": False, "explain": False}
    table = paper_cohort(paper, patients=1200, sites=2)
    train, test = table[:700], table[700:]
    found = wardlink.simulate(study, train, site_column="site")
    assert roc_auc_score(test.event, found.model.predict(test).risk) > 0.7


def test_heart_beats_flambys_best_federated_result():
    folder = public_data("studies/heart")
    study = wardlink.load_study(folder / "study.toml").model_dump(exclude_defaults=True)
    found = wardlink.simulate(
        study | {"validation": {"cross_site": False}}, folder / "train.csv", site_column="hospital"
    )
    test = pd.read_csv(folder / "test.csv")
    risk = found.model.predict(test).risk
    assert roc_auc_score(test.disease, risk) >= 0.875 and ((risk > 0.5) == test.disease).mean() >= 0.785
    assert found.results["rounds"] <= 150
