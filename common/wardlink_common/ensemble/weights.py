"""The ensemble's weights, from censoring-weighted sums of products of scores."""

from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.study.learners import WeightRule

EQUAL_SHARE_EVENTS = 100


@dataclass(frozen=True)
class Weighting:
    by_rule: dict[WeightRule, Floats]
    effective_sample: float
    """(sum of w)^2 / (sum of w^2), over the patients whose state at the horizon is known."""


def solve_weights(sums: Floats, learners: int) -> Weighting:
    """`sums` is the total of an `IpcwSums` question."""
    products, (squared_weights, events) = sums[:-2].reshape(learners + 2, learners + 2), sums[-2:]
    equal = np.full(learners, 1 / learners)
    if events == 0:  # every site withheld its sums
        return Weighting({"default": equal, "paper": equal, "equal": equal}, 0.0)
    moments = products[1:, 1:] / products[0, 0]
    means = products[0, 1:] / products[0, 0]
    share = EQUAL_SHARE_EVENTS / (EQUAL_SHARE_EVENTS + events)
    default = share * equal + (1 - share) * _least_squares(moments - np.outer(means, means))
    precision = 1 / np.maximum(np.diag(moments)[:-1] - 2 * moments[-1, :-1] + moments[-1, -1], 1e-9)
    by_rule: dict[WeightRule, Floats] = {
        "default": default,
        "paper": precision / precision.sum(),
        "equal": equal,
    }
    return Weighting(by_rule, float(products[0, 0] ** 2 / squared_weights))


def _least_squares(covariance: Floats) -> Floats:
    """Non-negative least squares of the last variable on the others, with an intercept, scaled to sum to one."""
    from scipy.optimize import nnls  # slow to import, and most sites never need it

    learners = len(covariance) - 1
    root = np.linalg.cholesky(covariance[:-1, :-1] + 1e-4 * np.eye(learners))
    weights = nnls(root.T, np.linalg.solve(root, covariance[:-1, -1]))[0]
    return np.asarray(weights / weights.sum()) if weights.any() else np.full(learners, 1 / learners)
