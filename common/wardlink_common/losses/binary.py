"""Losses for a yes/no outcome."""

import numpy as np

from wardlink_common.arrays import Flags, Floats


def expit(scores: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * scores))


def logistic_loss(event: Flags, scores: Floats) -> tuple[Floats, Floats]:
    """Sum of log(1 + exp(s)) - y s."""
    return (np.logaddexp(0, scores) - event * scores).sum(axis=1), expit(scores) - event


def hinge_loss(event: Flags, scores: Floats) -> tuple[Floats, Floats]:
    """Sum of max(0, 1 - y s)^2 / 4 with y = +1 or -1. The quarter gives it the logistic loss's slope at 0."""
    sign = np.where(event, 1.0, -1.0)
    shortfall = np.maximum(1 - sign * scores, 0)
    return (shortfall**2).sum(axis=1) / 4, -sign * shortfall / 2


def logistic_information(scores: Floats, design: Floats) -> Floats:
    """X' diag(p (1 - p)) X."""
    risk = expit(scores)
    return np.asarray((design.T * (risk * (1 - risk))) @ design)
