"""One site's score statistics for many features, each taken alone beside the same clinical columns.

With the clinical model fitted, g the gradient and I the information, and B = (I_cc + ridge)^-1 I_cx:

    U = -(g_x - B' g_c)        V = I_xx - 2 B' I_cx + B' I_cc B
"""

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.losses import LOSSES, Likelihood
from wardlink_common.losses.binary import logistic_information
from wardlink_common.losses.cox import cox_information
from wardlink_common.outcomes import Outcomes

RIDGE = 1.0
"""Keeps a small site's clinical model finite."""
MOST_STEPS = 30
FEATURES_AT_ONCE = 128


def score_statistics(loss: Likelihood, outcomes: Outcomes, features: Floats, clinical: Floats) -> Floats:
    """U and V, (2, features). U is positive where a higher value goes with a worse outcome."""
    if not outcomes.event.any() or (loss == "logistic" and outcomes.event.all()):
        return np.zeros((2, features.shape[1]))
    clinical = np.column_stack([clinical, np.ones(len(clinical))])
    size = clinical.shape[1]
    # The constant is the site's own intercept, which a Cox model does not have.
    ridge = np.diag([RIDGE] * (size - 1) + [RIDGE if loss == "cox" else 0])

    def slopes_at(scores: Floats) -> Floats:
        return LOSSES[loss].slopes(outcomes, scores[None])[0, :]

    def information_at(scores: Floats, design: Floats) -> Floats:
        if loss == "cox":
            return cox_information(outcomes.time, outcomes.event, scores, design)
        return logistic_information(scores, design)

    weights = np.zeros(size)
    for _ in range(MOST_STEPS):
        scores = clinical @ weights
        step = np.linalg.solve(information_at(scores, clinical) + ridge, slopes_at(scores) @ clinical + ridge @ weights)
        if np.abs(step).max() < 1e-7:
            break
        weights -= step / max(np.abs(step).max(), 1)

    slopes, statistics = slopes_at(scores), []
    for block in np.array_split(features, features.shape[1] // FEATURES_AT_ONCE + 1, axis=1):
        information = information_at(scores, np.hstack([clinical, block]))
        own, cross = information[:size, :size], information[:size, size:]
        explained = np.linalg.solve(own + ridge, cross)
        variance = np.diag(information)[size:] + np.sum(explained * (own @ explained - 2 * cross), axis=0)
        statistics.append([-slopes @ (block - clinical @ explained), variance])
    return np.concatenate(statistics, axis=1)
