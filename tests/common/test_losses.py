import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sksurv.metrics import concordance_index_censored
from statsmodels.duration.hazard_regression import PHReg

from wardlink_common.losses import LOSSES
from wardlink_common.losses.cox import cox_information
from wardlink_common.losses.ranking import concordance
from wardlink_common.outcomes import Outcomes

seeds = st.integers(0, 10**6)


def tied_outcomes(random, patients=40):
    time, event = random.integers(0, 8, patients).astype(float), random.random(patients) < 0.6
    order = np.lexsort((~event, time))
    return Outcomes(time[order], event[order], horizon=5.0)


@pytest.mark.parametrize("name", LOSSES)
@given(seed=seeds)
def test_slopes_are_the_numerical_derivative(name, seed):
    random = np.random.default_rng(seed)
    outcomes, scores = tied_outcomes(random), random.normal(size=(1, 40))
    nudges = 1e-6 * np.eye(40)
    numerical = (LOSSES[name].values(outcomes, scores + nudges) - LOSSES[name].values(outcomes, scores - nudges)) / 2e-6
    np.testing.assert_allclose(LOSSES[name].slopes(outcomes, scores)[0], numerical, atol=1e-5)


@given(seed=seeds)
def test_cox_loss_and_information_equal_statsmodels(seed):
    random = np.random.default_rng(seed)
    outcomes, design, beta = tied_outcomes(random), random.normal(size=(40, 3)), random.normal(size=3)
    reference = PHReg(outcomes.time + 1, design, outcomes.event, ties="efron")
    assert LOSSES["cox"].values(outcomes, (design @ beta)[None])[0] == pytest.approx(-reference.loglike(beta))
    information = cox_information(outcomes.time, outcomes.event, design @ beta, design)
    np.testing.assert_allclose(information, -reference.hessian(beta), atol=1e-9)


@given(seed=seeds)
def test_ranking_loss_is_the_sum_over_all_comparable_pairs(seed):
    random = np.random.default_rng(seed)
    outcomes, score = tied_outcomes(random), random.integers(-4, 5, 40) / 2
    time, event = outcomes.time, outcomes.event
    comparable = event[:, None] & ((time > time[:, None]) | ((time == time[:, None]) & ~event))
    expected = (comparable * np.maximum(1 - score[:, None] + score, 0) ** 2).sum() / (2 * 40)
    assert LOSSES["ranking"].values(outcomes, score[None])[0] == pytest.approx(expected)


@given(seed=seeds)
def test_concordance_equals_scikit_survival(seed):
    random = np.random.default_rng(seed)
    outcomes, score = tied_outcomes(random), random.integers(0, 6, 40).astype(float)
    expected = concordance_index_censored(outcomes.event, outcomes.time, score)[0]
    assert concordance(outcomes.time, outcomes.event, score) == pytest.approx(expected)


@pytest.mark.parametrize("name", LOSSES)
def test_no_patients_give_no_loss(name):
    values, slopes = (part(Outcomes(np.zeros(0), np.zeros(0, bool), 1.0), np.zeros((2, 0))) for part in LOSSES[name])
    assert values.tolist() == [0, 0] and slopes.shape == (2, 0)
