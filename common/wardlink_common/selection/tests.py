"""Keeps the features that differ between patients with and without the event by the horizon.

The counts are perturbed, so each test adds the noise's variance to that of sampling.
"""

import numpy as np
from scipy.special import chdtrc, kolmogorov

from wardlink_common.arrays import Floats, Integers
from wardlink_common.learners.training import Training
from wardlink_common.preprocessing.steps import Select
from wardlink_common.questions.columns import HISTOGRAM_EDGES
from wardlink_common.questions.learning import OutcomeHistogram


def kolmogorov_smirnov(counts: Floats, noise: float) -> float:
    """The two-sample p-value from counts (2, ordered cells), whose noise has the variance `noise`."""
    sizes = counts.sum(axis=1)
    if sizes.min() < 1:
        return 1.0
    gap = np.abs(np.diff(counts.cumsum(axis=1) / sizes[:, None], axis=0)).max()
    return float(kolmogorov(gap / np.sqrt((1 / sizes + noise * counts.shape[1] / sizes**2).sum())))


def chi_squared(counts: Floats, noise: float) -> float:
    """Pearson's p-value from counts (2, categories)."""
    counts = counts[:, counts.sum(axis=0) > 4 * np.sqrt(noise)]
    if counts.shape[1] < 2 or counts.sum(axis=1).min() < 1:
        return 1.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return float(chdtrc(counts.shape[1] - 1, ((counts - expected) ** 2 / (expected + noise)).sum()))


async def keep_significant(training: Training, largest_p: float) -> Training:
    """Missing values are left out of a feature's test. If none passes, the likeliest feature stays."""
    federation, columns = training.federation, training.columns

    async def count(among: Integers, edges: Floats) -> dict[int, Floats]:
        measured = columns.preprocessing.with_gaps().then(Select(columns=among))
        counts = await federation.total(OutcomeHistogram(rows=training.rows, preprocessing=measured, edges=edges))
        return {column: counts[:2, place] for place, column in enumerate(among.tolist())}

    numbers, flags = await federation.both(
        count(np.flatnonzero(~columns.is_flag), HISTOGRAM_EDGES[1:-1]),
        count(np.flatnonzero(columns.is_flag), np.zeros(1)),
    )
    noise, p_values = federation.study.rows_per_patient**2, {}
    for feature, own in columns.by_feature().items():
        first = own[0]
        levels = [flags[column][:, 1] for column in own if columns.terms[column].role == "level"]
        if first in numbers:
            p_values[feature] = kolmogorov_smirnov(numbers[first], noise)
        elif len(levels) > 1:
            p_values[feature] = chi_squared(np.column_stack(levels), noise)
        else:
            p_values[feature] = chi_squared(flags[first], noise)
    threshold = max(largest_p, min(p_values.values()))
    return training.keep_features(name for name, p in p_values.items() if p <= threshold).note(p_values=p_values)
