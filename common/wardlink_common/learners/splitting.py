"""Which cuts to offer a tree's nodes, and which to take."""

import numpy as np
from numpy.typing import NDArray

from wardlink_common.arrays import Bytes, Floats, Integers
from wardlink_common.jit import kernel
from wardlink_common.models.trees import LEAF


@kernel
def draw_cuts(uniform: Floats, edges: Integers, cut_counts: Integers) -> tuple[NDArray[np.int16], NDArray[np.uint32]]:
    """Per node, distinct random columns; per column, one random edge from each of `cut_counts` equal runs.

    `uniform` is (nodes, sampled columns, 1 + most cuts), and `edges` counts each column's edges.
    """
    nodes, sampled, _ = uniform.shape
    columns, cuts = np.empty((nodes, sampled), np.int16), np.zeros((nodes, sampled), np.uint32)
    deck = np.arange(len(edges))
    for node in range(nodes):
        for slot in range(sampled):
            drawn = slot + int(uniform[node, slot, 0] * (len(deck) - slot))
            deck[slot], deck[drawn] = deck[drawn], deck[slot]
            columns[node, slot] = deck[slot]
            for cut in range(cut_counts[node]):
                place = (cut + uniform[node, slot, 1 + cut]) / cut_counts[node]
                cuts[node, slot] |= 1 << int(place * edges[deck[slot]])
    return columns, cuts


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
    columns: NDArray[np.int16],
    cuts: NDArray[np.uint32],
    leaf: float,
    ridge: float,
) -> tuple[NDArray[np.int16], Bytes, Floats, Floats]:
    """Per node: the column and edge, then for both children their step from the parent and their count.

    A child with n patients, whose residuals exceed the parent's mean by G in all, steps by G / (n + ridge).
    The best split has the largest sum of G^2 / (n + ridge).
    """
    nodes, sampled = columns.shape
    column, edge = np.full(nodes, LEAF, np.int16), np.zeros(nodes, np.uint8)
    steps, counts = np.zeros((nodes, 2)), np.zeros((nodes, 2))
    for node in range(nodes):
        count, total = totals[node, 0], totals[node, 1]
        mean, best = total / (max(count, 0) + ridge), 0.0
        for slot in range(sampled):
            left_count, left_total, bit = 0.0, 0.0, -1
            for cell in range(first_cells[node * sampled + slot], first_cells[node * sampled + slot + 1] - 1):
                bit += 1
                while not (cuts[node, slot] >> bit) & 1:
                    bit += 1
                left_count += sums[cell, 0]
                left_total += sums[cell, 1]
                right_count = count - left_count
                left, right = left_total - mean * left_count, total - left_total - mean * right_count
                gain = left * left / (left_count + ridge) + right * right / (right_count + ridge)
                if min(left_count, right_count) >= leaf and gain > best:
                    best, column[node], edge[node] = gain, columns[node, slot], bit
                    steps[node, 0], steps[node, 1] = (
                        left / (left_count + ridge),
                        right / (right_count + ridge),
                    )
                    counts[node, 0], counts[node, 1] = left_count, right_count
    return column, edge, steps, counts
