"""Answers about fitted models' scores."""

import numpy as np

from wardlink_client.answers.registry import answers
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats
from wardlink_common.ensemble.censoring import censoring_weights
from wardlink_common.losses.binary import expit
from wardlink_common.questions.scores import IpcwSums, RiskSums, ScoreHistogram, ScoreMoments

PROBIT_LIMIT = 4.0
MOST_EXPECTED = 5.0


@answers(ScoreMoments)
def score_moments(question: ScoreMoments, site: Workspace) -> Floats:
    scores = np.clip(site.patients(question.rows).scores(question.model) / question.reach, -1, 1)
    return np.array([len(scores), scores.sum(), np.abs(scores).sum()])


@answers(ScoreHistogram)
def score_histogram(question: ScoreHistogram, site: Workspace) -> Floats:
    scores = [patients.scores(model) for patients, model in zip(site.held_out, question.folds, strict=True)]
    bands = np.searchsorted(question.edges, np.concatenate(scores))
    return np.bincount(bands, minlength=len(question.edges) + 1).astype(np.float64)


@answers(IpcwSums)
def ipcw_sums(question: IpcwSums, site: Workspace) -> Floats:
    patients, truth = site.everyone, question.truth
    outcomes = patients.outcomes
    weights = np.ones(len(patients))
    if question.censoring is not None:
        weights = censoring_weights(outcomes, patients.scores(question.censoring))
    event = outcomes.event_by_horizon
    true_score = np.where(event, np.interp(outcomes.time, truth.times, truth.scores), truth.event_free)
    scores = np.clip(site.out_of_fold(question.ensemble), -PROBIT_LIMIT, PROBIT_LIMIT)
    values = np.vstack([np.ones(len(patients)), scores, true_score])
    return np.append((values * weights) @ values.T, [weights @ weights, event.sum()])


@answers(RiskSums)
def risk_sums(question: RiskSums, site: Workspace) -> Floats:
    """The first row is the gradient of the negative log likelihood; the others are the information."""
    curve, outcomes = question.curve, site.everyone.outcomes
    scores = np.clip(question.ensemble.weights @ site.out_of_fold(question.ensemble), -PROBIT_LIMIT, PROBIT_LIMIT)
    predictor, event = curve.predictor(scores), outcomes.event_by_horizon
    if len(curve.edges):
        exposure = np.clip(outcomes.time[:, None] - curve.edges[:-1], 0, np.diff(curve.edges))
        expected = variance = np.minimum(exposure * np.exp(predictor), MOST_EXPECTED)
    else:
        expected = expit(predictor)
        variance = expected * (1 - expected)
    excess = expected.copy()
    excess[event, np.searchsorted(curve.edges[1:-1], outcomes.time[event], "right")] -= 1
    basis = curve.basis(scores)
    information = np.block(
        [
            [np.diag(variance.sum(axis=0)), variance.T @ basis],
            [basis.T @ variance, (basis.T * variance.sum(axis=1)) @ basis],
        ]
    )
    return np.vstack([np.append(excess.sum(axis=0), excess.sum(axis=1) @ basis), information])
