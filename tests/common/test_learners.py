import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

import wardlink
from learning import study_with
from support import cohort, run_job, study_for, switch_noise_off
from wardlink_common.ensemble.members import prepare_training
from wardlink_common.learners.catalogue import LEARNERS
from wardlink_common.models.linear import Linear
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.base import Rows


@pytest.fixture
def exact_fit(monkeypatch):
    switch_noise_off(monkeypatch)
    monkeypatch.setattr("wardlink_common.learners.optimiser.TOLERANCE", 0.003)

    def fit(table, kind, ridge, lasso):
        async def job(federation):
            rows = Rows(sites=federation.sites)
            survey = await survey_terms(federation, rows)
            training = await prepare_training(federation, rows, survey, survey.usable)
            fitted = await training.fit(training.likelihood, Linear(columns=training.width), {"": (ridge, lasso)})
            terms = np.repeat(table.filter(like="x").to_numpy(), 2, axis=1)
            return training.columns.preprocessing.apply(terms), fitted.scorers[""].weights

        return run_job(job, table, study_for(table, kind))

    return fit


def test_ridge_cox_equals_scikit_survival(exact_fit):
    table = cohort(sites=1)
    design, weights = exact_fit(table, "survival", 30, 0)
    reference = CoxPHSurvivalAnalysis(alpha=30, ties="efron").fit(design, Surv.from_arrays(table.event, table.time))
    np.testing.assert_allclose(weights[:-1], reference.coef_, atol=2e-4)


def test_elastic_net_logistic_equals_scikit_learn(exact_fit):
    table = cohort(columns=12)
    design, weights = exact_fit(table, "binary", 10, 10)
    reference = LogisticRegression(C=1 / 20, l1_ratio=0.5, solver="saga", tol=1e-9, max_iter=10**4, random_state=0)
    expected = reference.fit(design, table.event).coef_[0]
    np.testing.assert_allclose(weights[:-1], expected, atol=2e-4)
    assert (expected == 0).any() and ((weights[:-1] == 0) == (expected == 0)).all()


def scores_on_new_patients(table):
    study = study_with(table, "survival", use=list(LEARNERS["survival"]))
    found = wardlink.simulate(study, table[:1200], site_column="site")
    test = table[1200:]
    scores = found.model.predict(test, learners=True).filter(like="score")
    return {
        name.removeprefix("score_"): concordance_index_censored(test.event == 1, test.time, scores[name])[0]
        for name in scores
    }


def test_every_learner_comes_close_to_a_linear_truth():
    table = cohort(patients=2400)
    test = table[1200:]
    truth = concordance_index_censored(test.event == 1, test.time, 0.9 * test.x0 - 0.6 * test.x1)[0]
    for learner, found in scores_on_new_patients(table).items():
        assert found > truth - 0.02, learner


def test_nonlinear_learners_find_an_interaction_that_linear_ones_cannot():
    table = cohort(patients=2400)
    table = table.assign(event=1, time=np.random.default_rng(1).exponential(5, 2400) * np.exp(-table.x0 * table.x1))
    found = scores_on_new_patients(table)
    assert max(found[name] for name in ("cox", "lasso", "svm")) < 0.55
    assert min(found[name] for name in ("kernel_svm", "boosting", "forest", "interactions", "network", "score")) > 0.64


def test_tuning_penalises_noise_more_than_signal():
    def ridge(table):
        study = study_for(table, use=["cox"], cross_site=False)
        return float(wardlink.simulate(study, table, site_column="site").results["settings"]["cox"].split()[1])

    table = cohort(columns=12)
    assert ridge(table) <= 30 and ridge(table.drop(columns=["x0", "x1"])) >= 300
