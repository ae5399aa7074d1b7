"""Tests of a difference between groups, from perturbed sums. With no noise, each is the textbook test.

The noise's variance is added to the sampling variance. Left out, it would make small sites look different.
"""

import numpy as np
from scipy.linalg import helmert
from scipy.special import chdtrc, fdtrc

from wardlink_common.arrays import Floats

NOISE_VARIANCE = 1.0
"""Of each sum that `noisy_sums` lays out."""


def two_digits(value: float) -> float:
    """A p-value in full could be solved for a hidden cell."""
    return float(f"{value:.2g}")


def anova(counts: Floats, means: Floats, variance: float, noise: float) -> float:
    """One-way analysis of variance. `variance` is within groups, and `noise` is that of each group's sum."""
    weights = 1 / (variance / counts + noise / counts**2)
    between = weights @ (means - np.average(means, weights=weights)) ** 2
    return float(fdtrc(len(counts) - 1, counts.sum() - len(counts), between / (len(counts) - 1)))


def chi_squared(table: Floats, noise: float) -> float:
    """Pearson's test of a (groups, categories) table. NaN with fewer than two of either."""
    table = table[np.ix_(table.sum(axis=1) > 0, table.sum(axis=0) > 0)]
    if min(table.shape) < 2:
        return np.nan
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic = ((table - expected) ** 2 / (expected + noise)).sum()
    return float(chdtrc((table.shape[0] - 1) * (table.shape[1] - 1), statistic))


def log_rank(excess: Floats, covariance: Floats, noise: float) -> tuple[float, float]:
    """The statistic and its p-value, from each group's observed less expected events."""
    contrasts = helmert(len(excess))
    variances, axes = np.linalg.eigh(contrasts @ (covariance + covariance.T) @ contrasts.T / 2)
    statistic = float(((axes.T @ contrasts @ excess) ** 2 / (np.maximum(variances, 1e-9) + noise)).sum())
    return statistic, float(chdtrc(len(excess) - 1, statistic))
