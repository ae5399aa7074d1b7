"""Statistics of the region's values, whatever their places."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from wardlink_client.radiomics.sample import Sample
from wardlink_common.arrays import Floats, Integers
from wardlink_common.jit import kernel

_LANES = 192  # sums kept apart, so that vector code can add in a fixed order


def entropy(shares: Floats, axis: int | tuple[int, ...] = -1) -> Floats:
    return np.asarray(-np.sum(shares * np.log2(shares + np.spacing(1)), axis=axis))


def first_order(sample: Sample, level_counts: NDArray[Any], shift: float, voxel_volume: float) -> dict[str, float]:
    """Variances are the population's, and kurtosis is 3 for a normal distribution."""
    count = int(level_counts.sum())
    low, high = map(float, sample.limits)
    places = np.array([0.1, 0.25, 0.5, 0.75, 0.9]) * (count - 1)
    ranks = places.astype(int)
    below, above = _ranked(sample, ranks)
    p10, p25, p50, p75, p90 = (below + (above - below) * (places - ranks)).tolist()

    values, weights = sample.values, sample.counts
    total, central_count, central_total, _, _ = _sums(_totals, values, weights, p10, p90)
    mean = low if low == high else total / count
    central_mean = central_total / central_count if central_count else math.nan
    sums = _sums(_deviations, values, weights, p10, p90, mean, central_mean)
    deviation, variance, third, fourth = sums[:4] / count
    robust = sums[4] / central_count if central_count else math.nan
    mean_square = variance + (mean + shift) ** 2
    shares = level_counts / count
    return {
        "10Percentile": p10,
        "90Percentile": p90,
        "Energy": mean_square * count,
        "Entropy": float(entropy(shares)),
        "InterquartileRange": p75 - p25,
        "Kurtosis": fourth / variance**2 if variance else 0.0,
        "Maximum": high,
        "MeanAbsoluteDeviation": deviation,
        "Mean": mean,
        "Median": p50,
        "Minimum": low,
        "Range": high - low,
        "RobustMeanAbsoluteDeviation": robust,
        "RootMeanSquared": math.sqrt(mean_square),
        "Skewness": third / variance**1.5 if variance else 0.0,
        "StandardDeviation": math.sqrt(variance),
        "TotalEnergy": mean_square * count * voxel_volume,
        "Uniformity": float(shares @ shares),
        "Variance": variance,
    }


def _ranked(sample: Sample, ranks: Integers) -> tuple[Floats, Floats]:
    """The values of these ranks, and of the next ones. A sample of all the voxels is reordered."""
    values = sample.values
    if sample.counts is not None:
        order = np.argsort(values)
        ends = np.cumsum(sample.counts[order])
        return values[order][ends.searchsorted(ranks, "right")], values[order][ends.searchsorted(ranks + 1, "right")]

    distinct = sorted(set(ranks.tolist()))
    _settle(values, distinct, 0, len(values))
    stops = dict(zip(distinct, [*distinct[1:], len(values)], strict=True))
    return values[ranks].astype(float), np.array([values[rank + 1 : stops[rank] + 1].min() for rank in ranks], float)


def _settle(values: NDArray[Any], ranks: list[int], start: int, stop: int) -> None:
    """Put the values of these ranks in their places. Each partition works on a part that the one before it left."""
    if ranks:
        middle = len(ranks) // 2
        values[start:stop].partition(ranks[middle] - start)
        _settle(values, ranks[:middle], start, ranks[middle])
        _settle(values, ranks[middle + 1 :], ranks[middle] + 1, stop)


def _sums(adder: Callable[..., None], *arguments: Any) -> Floats:
    lanes = np.zeros(5 * _LANES)
    adder(lanes, *arguments)
    return np.asarray(lanes.reshape(5, _LANES).sum(axis=1))


@kernel
def _totals(lanes: Floats, values: NDArray[Any], weights: Floats | None, low: float, high: float) -> None:
    for start in range(0, len(values), _LANES):
        for k in range(min(_LANES, len(values) - start)):
            value = values[index(start + k)]
            weight = 1.0 if weights is None else weights[index(start + k)]
            central = weight if (value >= low) & (value <= high) else 0.0
            lanes[k] += weight * value
            lanes[k + _LANES] += central
            lanes[k + 2 * _LANES] += central * value


@kernel
def _deviations(
    lanes: Floats, values: NDArray[Any], weights: Floats | None, low: float, high: float, mean: float, centre: float
) -> None:
    for start in range(0, len(values), _LANES):
        for k in range(min(_LANES, len(values) - start)):
            value = values[index(start + k)]
            weight = 1.0 if weights is None else weights[index(start + k)]
            gap = value - mean
            square = weight * gap * gap
            lanes[k] += weight * abs(gap)
            lanes[k + _LANES] += square
            lanes[k + 2 * _LANES] += square * gap
            lanes[k + 3 * _LANES] += square * gap * gap
            lanes[k + 4 * _LANES] += weight * abs(value - centre) if (value >= low) & (value <= high) else 0.0
