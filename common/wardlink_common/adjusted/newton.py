"""Newton's method on exact sums: the same estimates as a pooled logistic or site-stratified Cox model."""

from dataclasses import dataclass

import numpy as np

from wardlink_common.adjusted.terms import independent_columns
from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.federation import Federation
from wardlink_common.questions.fitting import Information

MOST_STEPS = 40


@dataclass(frozen=True)
class Maximum:
    """Over the standardised terms and then the intercept. A parameter outside `free` is fixed at zero."""

    loss: float
    values: Floats
    information: Floats
    covariance: Floats
    free: Integers
    diverging: Flags


async def newton(federation: Federation, question: Information) -> Maximum | None:
    size = len(question.coefficients)

    async def evaluate(values: Floats) -> tuple[float, Floats, Floats]:
        sums = await federation.total(question.replace(coefficients=values))
        return sums[0], sums[1 : size + 1], sums[size + 1 :].reshape(size, size)

    values = np.zeros(size)
    loss, gradient, information = await evaluate(values)
    order = np.roll(np.arange(size), 1) if question.loss == "logistic" else np.arange(size - 1)
    least = 1e-8 * np.diag(information)[order] + 1e-7
    free = order[independent_columns(information[np.ix_(order, order)], least)]
    block, covariance, length = np.ix_(free, free), np.zeros((size, size)), 1.0
    for _ in range(MOST_STEPS):
        # The floor is the sums' own precision; it matters only along a direction that separates.
        curvatures, axes = np.linalg.eigh(information[block])
        covariance[block] = (axes / np.maximum(curvatures, 1e-9)) @ axes.T
        step = -covariance @ gradient
        gain = -step @ gradient
        # Under separation the likelihood levels off while the steps stay long.
        diverging = np.abs(step) > 0.02
        if gain < 1e-15 or np.abs(step).max() < 1e-8 or (gain < 1e-6 and diverging.any()):
            return Maximum(loss, values + step * ~diverging, information, covariance, free, diverging)
        trial = await evaluate(values + length * step)
        if trial[0] <= loss + 1e-7:
            values, (loss, gradient, information), length = values + length * step, trial, 1.0
        else:
            length /= 4
    return None
