"""Filters of one voxel at a time. Each maps `peak`, the largest magnitude in the whole image, to itself."""

import math
from collections.abc import Callable

import numpy as np

from wardlink_common.arrays import Floats


def _square(values: Floats, peak: float) -> Floats:
    return np.square(1 / math.sqrt(peak) * values)


def _square_root(values: Floats, peak: float) -> Floats:
    return np.copysign(np.sqrt(np.abs(values) * peak), values)


def _logarithm(values: Floats, peak: float) -> Floats:
    return np.asarray(np.copysign(np.log(np.abs(values) + 1), values) * (peak / np.log(peak + 1)))


def _exponential(values: Floats, peak: float) -> Floats:
    return np.asarray(np.exp(np.log(peak) / peak * values))


POINT_FILTERS: dict[str, Callable[[Floats, float], Floats]] = {
    "square": _square,
    "squareroot": _square_root,
    "logarithm": _logarithm,
    "exponential": _exponential,
}
