"""Which cuts to offer a tree's nodes, and which to take."""

import numpy as np
from numpy.typing import NDArray

from wardlink_common.arrays import Bytes, Flags, Floats, Integers
from wardlink_common.jit import count_bits, kernel
from wardlink_common.models.trees import EDGES, GAP_LEFT, LEAF

ORDERS = 16
"""Nodes share this many shuffles of the columns, so that a wide table costs no shuffle a node."""


def draw_columns(random: np.random.Generator, offered: Integers, appeal: Floats, nodes: int, sampled: int) -> Integers:
    """Per node, distinct columns from `offered`, each with a chance that follows its `appeal`.

    The columns lie in random order along a line, each as long as its chance, and a node takes those under
    evenly spaced points. No length is above the spacing, so no column is taken twice.
    """
    if sampled >= len(offered):
        return np.tile(offered, (nodes, 1))
    falling = np.sort(appeal)[::-1]
    # The stretch at which the lengths, each cut at 1, add up to `sampled`.
    stretch = ((sampled - np.arange(sampled)) / np.cumsum(falling[::-1])[::-1][:sampled]).max()
    orders = np.argsort(random.random((min(nodes, ORDERS), len(offered))), axis=1)
    ends = np.cumsum(np.minimum(appeal * stretch, 1)[orders])
    starts = np.arange(nodes) % len(orders) * sampled + random.uniform(1e-6, 1 - 1e-6, nodes)
    return np.asarray(offered[orders.ravel()[np.searchsorted(ends, starts[:, None] + np.arange(sampled))]])


@kernel
def draw_cuts(
    offsets: Floats, columns: Integers, edges: Integers, has_gap: Flags, cut_counts: Integers, most: int
) -> NDArray[np.uint32]:
    """Per node and column, up to `cut_counts` evenly spaced edges from a random offset, and one that parts the gap.

    `edges` counts each column's edges.
    """
    cuts = np.zeros(columns.shape, np.uint32)
    for node in range(columns.shape[0]):
        for slot in range(columns.shape[1]):
            column = columns[node, slot]
            count = min(cut_counts[node], most - has_gap[column])
            bits, spacing = has_gap[column] << EDGES, edges[column] / count
            for cut in range(count):
                bits |= 1 << int((cut + offsets[node, slot]) * spacing)
            cuts[node, slot] = bits
    return cuts


@kernel
def reconcile(sums: Floats, first_cells: Integers, sampled: int) -> Floats:
    """Each node's (count, residual sum). Adjusts `sums` in place to agree with it.

    Every column's cells add up to the same total but for noise, so pooling them cancels much of the noise.
    """
    totals = np.zeros(((len(first_cells) - 1) // sampled, 2))
    own = np.empty(sampled)
    for node in range(len(totals)):
        starts = first_cells[node * sampled : (node + 1) * sampled + 1]
        for part in range(2):
            precision = 0.0
            for slot in range(sampled):
                own[slot] = 0.0
                for cell in range(starts[slot], starts[slot + 1]):
                    own[slot] += sums[cell, part]
                precision += 1 / (starts[slot + 1] - starts[slot])
                totals[node, part] += own[slot] / (starts[slot + 1] - starts[slot])
            totals[node, part] /= precision
            for slot in range(sampled):
                for cell in range(starts[slot], starts[slot + 1]):
                    sums[cell, part] += (totals[node, part] - own[slot]) / (starts[slot + 1] - starts[slot])
    return totals


@kernel
def best_splits(
    sums: Floats,
    totals: Floats,
    first_cells: Integers,
    columns: Integers,
    cuts: NDArray[np.uint32],
    leaf: float,
    ridge: float,
) -> tuple[NDArray[np.int16], Bytes, Floats, Floats, Floats]:
    """Per node: the column, edge and gain, then for both children their step from the parent and their count.

    A child with n patients, whose residuals exceed the parent's mean by G in all, steps by G / (n + ridge).
    The best split has the largest sum of G^2 / (n + ridge). Missing values are tried on either side.
    """
    nodes, sampled = columns.shape
    column, edge = np.full(nodes, LEAF, np.int16), np.zeros(nodes, np.uint8)
    gains, steps, counts = np.zeros(nodes), np.zeros((nodes, 2)), np.zeros((nodes, 2))
    for node in range(nodes):
        count, total = totals[node, 0], totals[node, 1]
        mean = total / (max(count, 0) + ridge)
        for slot in range(sampled):
            first, last = first_cells[node * sampled + slot], first_cells[node * sampled + slot + 1] - 1
            for gap_left in range(1 + (cuts[node, slot] >> EDGES)):
                left_count, left_total = gap_left * sums[last, 0], gap_left * sums[last, 1]
                remaining = int(np.int64(cuts[node, slot]))
                for cell in range(first, last - gap_left):
                    lowest = remaining & -remaining
                    remaining -= lowest
                    left_count += sums[cell, 0]
                    left_total += sums[cell, 1]
                    right_count = count - left_count
                    left, right = left_total - mean * left_count, total - left_total - mean * right_count
                    gain = left * left / (left_count + ridge) + right * right / (right_count + ridge)
                    if min(left_count, right_count) >= leaf and gain > gains[node]:
                        gains[node], column[node] = gain, columns[node, slot]
                        edge[node] = count_bits(lowest - 1) + gap_left * GAP_LEFT
                        steps[node, 0], steps[node, 1] = left / (left_count + ridge), right / (right_count + ridge)
                        counts[node, 0], counts[node, 1] = left_count, right_count
    return column, edge, gains, steps, counts
