"""Grows many regression trees on a loss's residuals, all together, at one round a level."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wardlink_common.arrays import Floats, Integers
from wardlink_common.jit import kernel
from wardlink_common.learners.training import Training
from wardlink_common.models.base import Scorer
from wardlink_common.models.trees import LEAF, Splits, Trees
from wardlink_common.questions import trees as cells
from wardlink_common.questions.trees import Grove, TreeCells

MODE = 1


@dataclass(frozen=True)
class Shape:
    trees: int
    depth: int
    columns: int
    """Sampled anew at each node."""
    sample: float
    """The share of patients that each tree sees."""
    leaf: float
    """The fewest patients in a leaf, by the perturbed count."""
    ridge: float
    """Shrinks each node towards its parent, in expected events."""


async def grow(training: Training, base: Scorer, shape: Shape, label: str) -> Trees:
    """Each leaf's value is a Newton step from `base`: (observed - expected) / information, shrunk."""
    random = training.random(label)
    grove = Grove(
        preprocessing=training.columns.preprocessing,
        bins=training.bins,
        base=base,
        trees=shape.trees,
        sample=shape.sample,
        label=label,
    )
    splits = Splits(column=np.zeros((shape.trees, 0), np.int16), edge=np.zeros((shape.trees, 0), np.uint8))
    values = np.zeros(shape.trees)
    patients = np.full(shape.trees, shape.sample * training.patients)
    edges = np.isfinite(training.bins.edges).sum(axis=1)
    rows = sum(training.federation.sizes[site] for site in training.rows.sites)
    leaf = max(shape.leaf, training.federation.policy.min_patients * shape.sample)
    for _ in range(shape.depth):
        open_nodes = np.flatnonzero(patients >= 2 * leaf)
        if not len(open_nodes):
            break
        cut_counts = np.clip(patients[open_nodes] / (2 * leaf), 1, cells.MOST_CUTS).astype(np.int64)
        columns, cuts = _draw_cuts(
            random.random((len(open_nodes), shape.columns, 1 + cells.MOST_CUTS)), edges, cut_counts
        )
        question = TreeCells(
            rows=training.rows,
            loss=training.likelihood,
            grove=grove,
            splits=splits,
            open_nodes=open_nodes.astype(np.uint32),
            columns=columns,
            cuts=cuts,
            bits=16 if rows * cells.GRADIENT_LIMIT / cells.GRADIENT_STEP < 32000 else 32,
        )
        sums = await training.federation.total(question)
        if MODE == 0:
            sums[:, 2] = sums[:, 0] * training.information / training.patients
        column, edge = np.full(len(values), LEAF, np.int16), np.zeros(len(values), np.uint8)
        steps, children = np.zeros((2, len(values), 2))
        found = _best_splits(sums, question.first_cells, columns, cuts, leaf, shape.ridge)
        column[open_nodes], edge[open_nodes], steps[open_nodes], children[open_nodes] = found
        splits = Splits(
            column=np.hstack([splits.column, column.reshape(shape.trees, -1)]),
            edge=np.hstack([splits.edge, edge.reshape(shape.trees, -1)]),
        )
        values, patients = (values[:, None] + steps).ravel(), children.ravel()
    return Trees(bins=training.bins, splits=splits, values=values.reshape(shape.trees, -1).astype(np.float32))


@kernel
def _draw_cuts(
    uniform: Floats, edges: Integers, cut_counts: Integers
) -> tuple[NDArray[np.int16], NDArray[np.uint32]]:
    """Per node, distinct random columns; per column, one random edge from each of `cut_counts` equal runs."""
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
def _best_splits(
    sums: Floats,
    first_cells: Integers,
    columns: NDArray[np.int16],
    cuts: NDArray[np.uint32],
    leaf: float,
    ridge: float,
) -> tuple[NDArray[np.int16], NDArray[np.uint8], Floats, Floats]:
    nodes, sampled = columns.shape
    column, edge = np.full(nodes, LEAF, np.int16), np.zeros(nodes, np.uint8)
    steps, children = np.zeros((nodes, 2)), np.zeros((nodes, 2))
    own, total, left = np.zeros((sampled, 3)), np.zeros(3), np.zeros(3)
    for node in range(nodes):
        own[:], total[:] = 0, 0
        precision = 0.0
        for slot in range(sampled):
            first, end = first_cells[node * sampled + slot], first_cells[node * sampled + slot + 1]
            precision += 1 / (end - first)
            for cell in range(first, end):
                for c in range(3):
                    own[slot, c] += sums[cell, c]
                    total[c] += sums[cell, c] / (end - first)
        total /= precision
        best = 0.0
        mean = total[1] / (max(total[2], 0) + ridge)
        for slot in range(sampled):
            first, end = first_cells[node * sampled + slot], first_cells[node * sampled + slot + 1]
            left[:] = 0
            bit = -1
            for cell in range(first, end - 1):
                bit += 1
                while not (cuts[node, slot] >> bit) & 1:
                    bit += 1
                for c in range(3):
                    left[c] += sums[cell, c] + (total[c] - own[slot, c]) / (end - first)
                if min(left[0], total[0] - left[0]) < leaf:
                    continue
                hl, hr = max(left[2], 0), max(total[2] - left[2], 0)
                gl, gr = left[1] - mean * hl, total[1] - left[1] - mean * hr
                gain = gl * gl / (hl + ridge) + gr * gr / (hr + ridge)
                if gain > best:
                    best, column[node], edge[node] = gain, columns[node, slot], bit
                    steps[node, 0], steps[node, 1] = gl / (hl + ridge), gr / (hr + ridge)
                    children[node, 0], children[node, 1] = left[0], total[0] - left[0]
    return column, edge, steps, children
