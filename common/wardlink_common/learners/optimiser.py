"""Orthant-wise L-BFGS for a whole grid of penalties at once, at one gradient, and so one round, a step.

It never sees a value of the loss, which would be an unperturbed sum per fold. A step is judged by the
trapezoid rule on the gradients at its two ends, which is exact for a quadratic.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Flags, Floats, Integers, Singles
from wardlink_common.jit import kernel

MEMORY = 12
STEPS = 48
LONGEST_MOVE = 2.0
"""Of any weight in one step. Where a network's loss is nearly flat, L-BFGS would leap to scores that overflow."""
TOLERANCE = 0.05
"""On the gradient. Far below the secret term's SD of 2, so that going on would change nothing of note."""


@dataclass(frozen=True)
class Penalty:
    """Sum of ridge w^2 / 2 + lasso |w|. Both are (points of the grid, parameters)."""

    ridge: Floats
    lasso: Floats


async def minimise(
    gradient_at: Callable[[Singles], Awaitable[Floats]], start: Floats, penalty: Penalty, curvature: float
) -> Singles:
    """Weights (points, parameters). `curvature` is a guess at the loss's, which sizes the first step."""
    ridge, lasso = penalty.ridge, penalty.lasso
    first = start.astype(np.float32)[None]
    weights = np.repeat(first, len(ridge), axis=0).astype(np.float64)
    gradient = await gradient_at(first) + ridge * weights
    moves, changes = np.zeros((2, len(ridge), MEMORY, len(start)))
    trust = np.ones(len(ridge))
    for _ in range(STEPS - 1):
        trial, unfinished = _propose(weights, gradient, ridge, lasso, moves, changes, trust, curvature, TOLERANCE)
        points = np.flatnonzero(unfinished)
        if not len(points):
            break
        asked = trial[points].astype(np.float32)
        trial_gradient = await gradient_at(asked) + ridge[points] * asked
        _learn(points, asked.astype(np.float64), trial_gradient, weights, gradient, lasso, moves, changes, trust)
    return weights.astype(np.float32)


@kernel
def _dot(left: Floats, right: Floats, free: Floats) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index] * free[index]
    return total


@kernel
def _direction(slope: Floats, free: Floats, moves: Floats, changes: Floats, scale: Floats) -> Floats:
    """The two-loop recursion, within the free parameters. `scale` is a diagonal guess at the inverse Hessian."""
    direction = -slope
    inverse, share = np.zeros(MEMORY), np.zeros(MEMORY)
    stretch = 0.0
    for age in range(MEMORY):
        bend = _dot(moves[age], changes[age], free)
        if bend > 1e-12:
            inverse[age] = 1 / bend
            share[age] = _dot(moves[age], direction, free) / bend
            for index in range(len(slope)):
                direction[index] -= share[age] * changes[age, index]
            if stretch == 0:
                stretch = bend / _dot(changes[age], changes[age], free * scale)
    for index in range(len(slope)):
        direction[index] *= scale[index] * (stretch or 1.0)
    for age in range(MEMORY - 1, -1, -1):
        correction = share[age] - inverse[age] * _dot(changes[age], direction, free)
        for index in range(len(slope)):
            direction[index] += correction * moves[age, index]
    return direction


@kernel
def _propose(
    weights: Floats,
    gradient: Floats,
    ridge: Floats,
    lasso: Floats,
    moves: Floats,
    changes: Floats,
    trust: Floats,
    curvature: float,
    tolerance: float,
) -> tuple[Floats, Flags]:
    points, size = weights.shape
    trial, unfinished = weights.copy(), np.zeros(points, np.bool_)
    slope, free, side, scale = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for point in range(points):
        for index in range(size):
            weight, pull, kink = weights[point, index], gradient[point, index], lasso[point, index]
            side[index] = np.sign(weight) if weight != 0 else -np.sign(pull)
            free[index] = weight != 0 or abs(pull) > kink
            slope[index] = (pull + kink * side[index]) * free[index]
            scale[index] = 1 / (curvature + ridge[point, index])
            unfinished[point] |= abs(slope[index]) > tolerance and trust[point] > 1e-4
        if unfinished[point]:
            direction = _direction(slope, free, moves[point], changes[point], scale)
            longest = LONGEST_MOVE
            for index in range(size):
                longest = max(longest, abs(direction[index]) * free[index])
            length = trust[point] * LONGEST_MOVE / longest
            for index in range(size):
                moved = weights[point, index] + length * direction[index] * free[index]
                crossed = lasso[point, index] > 0 and moved * side[index] < 0
                trial[point, index] = 0.0 if crossed else moved
    return trial, unfinished


@kernel
def _learn(
    points: Integers,
    trial: Floats,
    trial_gradient: Floats,
    weights: Floats,
    gradient: Floats,
    lasso: Floats,
    moves: Floats,
    changes: Floats,
    trust: Floats,
) -> None:
    """Remember each step's curvature, even a rejected one's, and accept the steps that went downhill."""
    size = weights.shape[1]
    for row in range(len(points)):
        point = points[row]
        for age in range(MEMORY - 1, 0, -1):
            for index in range(size):
                moves[point, age, index] = moves[point, age - 1, index]
                changes[point, age, index] = changes[point, age - 1, index]
        rise = 0.0
        for index in range(size):
            before, after = weights[point, index], trial[row, index]
            moves[point, 0, index] = after - before
            changes[point, 0, index] = trial_gradient[row, index] - gradient[point, index]
            rise += (after - before) * (trial_gradient[row, index] + gradient[point, index]) / 2
            rise += lasso[point, index] * (abs(after) - abs(before))
        trust[point] = min(1.0, 2 * trust[point]) if rise < 0 else trust[point] / 3
        for index in range(size if rise < 0 else 0):
            weights[point, index] = trial[row, index]
            gradient[point, index] = trial_gradient[row, index]
