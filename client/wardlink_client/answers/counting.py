"""Weighted counts and sums of each column's measured values."""

import numpy as np

from wardlink_common.arrays import Floats, Singles
from wardlink_common.jit import kernel

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
"""2^64 over the golden ratio: the top bits of a product with it make a good hash."""


def power_sums(values: Floats, weights: Floats) -> Floats:
    """(3, columns): the weights, and the weighted sums of the values and of their squares."""
    measured = ~np.isnan(values)
    known = np.where(measured, values, 0)
    return np.stack([weights @ measured, weights @ known, weights @ known**2])


def counts_between(values: Floats | Singles, edges: Floats, weights: Floats) -> Floats:
    """(columns, cells). Each column has its own rising edges, or all share one row. An edge belongs below."""
    each = np.broadcast_to(edges, (values.shape[1], edges.shape[-1])).copy()
    return _counts_between(np.ascontiguousarray(values.T, np.float64), each, weights)


@kernel
def _counts_between(columns: Floats, edges: Floats, weights: Floats) -> Floats:
    counts = np.zeros((len(columns), edges.shape[1] + 1))
    for column in range(len(columns)):
        own = edges[column]
        for row, value in enumerate(columns[column]):
            below = 0
            for place in range(len(own)):  # several edges to an instruction, which beats bisection
                below += own[place] < value
            counts[column, below] += 0.0 if np.isnan(value) else weights[row]
    return counts


def commonest_weight(values: Floats, weights: Floats) -> Floats:
    """Per column, the weight of the rows that hold its commonest value."""
    return _commonest_weight(np.add(values.T, 0.0, order="C"), weights, (2 * len(values) + 1).bit_length())  # -0 is 0


@kernel
def _commonest_weight(columns: Floats, weights: Floats, bits: int) -> Floats:
    """A hash table of each column's values, which is at most half full."""
    seen, totals, most = np.empty(1 << bits), np.empty(1 << bits), np.zeros(len(columns))
    for column in range(len(columns)):
        seen[:], totals[:] = np.nan, 0
        patterns = columns[column].view(np.uint64)
        for row, value in enumerate(columns[column]):
            if not np.isnan(value):
                mixed = (patterns[row] ^ (patterns[row] >> np.uint64(32))) * _SCRAMBLE
                slot = np.int64(mixed >> np.uint64(64 - bits))
                while seen[slot] != value and not np.isnan(seen[slot]):
                    slot = (slot + 1) & (len(seen) - 1)
                seen[slot] = value
                totals[slot] += weights[row]
        most[column] = totals.max()
    return most
