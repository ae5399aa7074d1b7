"""Statistics of the region's values, whatever their places."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardlink_common.arrays import Floats
from wardlink_common.jit import kernel

_LANES = 64  # sums kept apart, so that vector code can add in a fixed order


def entropy(shares: Floats, axis: int | tuple[int, ...] = -1) -> Floats:
    return np.asarray(-np.sum(shares * np.log2(shares + np.spacing(1)), axis=axis))


def first_order(
    values: NDArray[Any], level_counts: NDArray[Any], shift: float, voxel_volume: float
) -> dict[str, float]:
    """Reorders `values`. Variances are the population's, and kurtosis is 3 for a normal distribution."""
    count = len(values)
    low, high = float(values.min()), float(values.max())
    p10, p25, p50, p75, p90 = _percentiles(values, [0.1, 0.25, 0.5, 0.75, 0.9])
    mean = low if low == high else float(values.mean(dtype=np.float64))
    sums = _deviation_sums(values, mean, p10, p90)
    deviation, variance, third, fourth = sums[:4] / count
    central_count, central_sum = sums[4:]
    robust = math.nan
    if central_count:
        robust = _central_deviation(values, mean + central_sum / central_count, p10, p90) / central_count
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


def _percentiles(values: NDArray[Any], shares: list[float]) -> list[float]:
    """Each partition works only on the part that the one before it left."""
    places = [share * (len(values) - 1) for share in shares]

    def settle(ranks: list[int], start: int, stop: int) -> None:
        if ranks:
            middle = len(ranks) // 2
            values[start:stop].partition(ranks[middle] - start)
            settle(ranks[:middle], start, ranks[middle])
            settle(ranks[middle + 1 :], ranks[middle] + 1, stop)

    ranks = sorted({int(place) for place in places})
    settle(ranks, 0, len(values))
    found = []
    for place in places:
        rank = int(place)
        stop = next((later + 1 for later in ranks if later > rank), len(values))
        below, above = float(values[rank]), float(values[rank + 1 : stop].min())
        found.append(below + (above - below) * (place - rank))
    return found


@kernel
def _deviation_sums(values: NDArray[Any], mean: float, low: float, high: float) -> Floats:
    a = b = c = d = e = f = 0.0
    for i in range(len(values)):
        gap = values[i] - mean
        central = (values[i] >= low) & (values[i] <= high)
        a += abs(gap)
        b += gap * gap
        c += gap * gap * gap
        d += gap * gap * (gap * gap)
        e += central
        f += gap * central
    return np.array([a, b, c, d, e, f])


@kernel
def _central_deviation(values: NDArray[Any], mean: float, low: float, high: float) -> float:
    total = 0.0
    for i in range(len(values)):
        total += abs(values[i] - mean) * ((values[i] >= low) & (values[i] <= high))
    return total
