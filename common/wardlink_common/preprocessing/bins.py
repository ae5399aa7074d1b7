"""Bin edges that all sites share, at quantiles of a perturbed histogram."""

import numpy as np

from wardlink_common.arrays import Floats, Integers
from wardlink_common.federation import Federation
from wardlink_common.models.trees import EDGES, Bins
from wardlink_common.preprocessing.fold import Columns
from wardlink_common.questions.base import Rows
from wardlink_common.questions.columns import HISTOGRAM_EDGES, Histogram

# Closer together in the tails, where a few extreme values can carry much of the risk.
_LEVELS = (1 - np.cos(np.linspace(0, np.pi, EDGES + 4)[2:-2])) / 2


def cumulative_shares(counts: Floats) -> Floats:
    """From noisy counts to a strictly rising distribution function at the cells' edges, from 0 to 1."""
    cumulative = np.cumsum(np.concatenate([[0], np.where(counts > 2, counts, 0.01)]))
    return np.asarray(cumulative / cumulative[-1])


async def fit_bins(federation: Federation, rows: Rows, columns: Columns) -> Bins:
    numeric = np.flatnonzero(~columns.is_flag)
    counts = await federation.total(Histogram(rows=rows, preprocessing=columns.preprocessing, columns=numeric))
    edges = np.full((len(columns.is_flag), EDGES), np.inf, np.float32)
    edges[columns.is_flag, 0] = 0  # a flag is centred at its mean
    for column, histogram in zip(numeric, counts, strict=True):
        edges[column] = np.interp(_LEVELS, cumulative_shares(histogram), HISTOGRAM_EDGES)
    return Bins(edges=edges, gaps=columns.gaps)


def quantiles(bins: Bins, columns: Integers, levels: Floats) -> Floats:
    """(columns, levels), as far as the edges tell."""
    return np.array([np.interp(levels, _LEVELS, edges) for edges in bins.edges[columns]]).reshape(-1, len(levels))
