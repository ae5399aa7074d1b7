"""Quantiles from two perturbed histograms: a coarse one, then a fine one of each range that holds a quantile."""

import math

import numpy as np

from wardlink_common.arrays import Floats, Integers
from wardlink_common.federation import Federation
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows
from wardlink_common.questions.columns import HISTOGRAM_EDGES
from wardlink_common.questions.description import RangeCounts

FINE_RANGES = 24
FEWEST_MEASURED = 50


async def find_quantiles(
    federation: Federation, rows: Rows, survey: Survey, columns: Integers, levels: Floats
) -> Floats:
    """(columns, levels); NaN for a column with few values. Levels near an end move inwards, away from the extremes."""
    if not len(columns):
        return np.zeros((0, len(levels)))
    edges = survey.centre[columns, None] + survey.scale[columns, None] * HISTOGRAM_EDGES
    edges[:, [0, -1]] += survey.scale[columns, None] * [-2, 2]  # the outer ranges are open
    counts = await federation.total(RangeCounts(rows=rows, columns=columns, edges=edges[:, 1:-1].copy()))
    measured, fewest = counts.sum(axis=1, keepdims=True), federation.policy.min_patients
    margin = np.minimum(2 * fewest / np.maximum(measured, 1), 0.5)
    shares = np.clip(levels, margin, 1 - margin)
    coarse = (np.cumsum(counts, axis=1)[:, None, :] >= (shares * measured)[:, :, None]).argmax(axis=2)

    # A range on each side too, in case the noise tipped the choice.
    low, high = (np.take_along_axis(edges, np.clip(coarse + by, 0, len(HISTOGRAM_EDGES) - 1), 1) for by in (-1, 2))
    fine = np.linspace(low.ravel(), high.ravel(), FINE_RANGES + 1, axis=1)
    counts = await federation.total(RangeCounts(rows=rows, columns=np.repeat(columns, len(levels)), edges=fine))
    reached = np.cumsum(counts, axis=1) >= (shares.ravel() * counts.sum(axis=1))[:, None]
    upper = np.clip(reached.argmax(axis=1), 1, FINE_RANGES)
    found = np.array([_roundest(line[end - 1], line[end]) for line, end in zip(fine, upper, strict=True)])
    enough = measured >= max(FEWEST_MEASURED, 4 * fewest)
    return np.where(enough, np.sort(found.reshape(len(columns), len(levels))), np.nan)


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits in (low, high], so that a score's median is 15 and not 14.98."""
    for digits in range(-math.ceil(math.log10(max(abs(low), abs(high)))) - 1, 300):
        candidate = round(float(low + high) / 2, digits)
        if low < candidate <= high:
            return candidate + 0.0  # never minus zero
    return high
