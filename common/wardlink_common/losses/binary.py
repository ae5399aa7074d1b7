"""Losses for a yes/no outcome."""

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.outcomes import Outcomes


def expit(scores: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * scores))


def logistic_loss(outcomes: Outcomes, scores: Floats) -> Floats:
    """Sum of log(1 + exp(s)) - y s."""
    softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))  # several times as fast as logaddexp
    return np.asarray((softplus - outcomes.event * scores).sum(axis=1))


def logistic_slopes(outcomes: Outcomes, scores: Floats) -> Floats:
    return np.asarray(expit(scores) - outcomes.event)


def hinge_loss(outcomes: Outcomes, scores: Floats) -> Floats:
    """Sum of max(0, 1 - y s)^2 / 4 with y = +1 or -1. The quarter gives it the logistic loss's slope at 0."""
    return np.asarray((hinge_slopes(outcomes, scores) ** 2).sum(axis=1))


def hinge_slopes(outcomes: Outcomes, scores: Floats) -> Floats:
    sign = 2.0 * outcomes.event - 1
    return np.asarray(np.maximum(1 - sign * scores, 0) * (-sign / 2))


def logistic_information(scores: Floats, design: Floats) -> Floats:
    """X' diag(p (1 - p)) X."""
    risk = expit(scores)
    return np.asarray((design.T * (risk * (1 - risk))) @ design)
