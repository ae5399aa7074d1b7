"""Grows many regression trees on a loss's residuals, all together, at one round a level."""

from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Floats, Integers
from wardlink_common.learners.splitting import best_splits, draw_cuts, reconcile
from wardlink_common.learners.training import Training
from wardlink_common.models.base import Scorer
from wardlink_common.models.trees import LEAF, Splits, Trees
from wardlink_common.questions import trees as rules
from wardlink_common.questions.trees import Grove, TreeCells

SAMPLE = 0.7
"""The share of patients that each tree sees."""


@dataclass(frozen=True)
class Shape:
    trees: int
    depth: int
    columns: int
    """Sampled anew at each node."""
    ridge: float
    """Shrinks each node towards its parent, in expected events."""
    rate: float = 1.0


async def grow(training: Training, base: Scorer, shape: Shape, label: str) -> Trees:
    """The trees' mean, times `rate`. A leaf holds a Newton step from `base`: residuals over information."""
    random = training.random(label)
    grove = Grove(
        preprocessing=training.columns.preprocessing,
        bins=training.bins,
        base=base,
        trees=shape.trees,
        sample=SAMPLE,
        label=label,
    )
    splits = Splits(column=np.zeros((shape.trees, 0), np.int16), edge=np.zeros((shape.trees, 0), np.uint8))
    values, patients = np.zeros(shape.trees), np.full(shape.trees, SAMPLE * training.patients)
    leaf = SAMPLE * max(training.federation.policy.min_patients, 10)
    information = training.information / training.patients
    for _ in range(shape.depth):
        open_nodes = np.flatnonzero(patients >= 2 * leaf)
        if not len(open_nodes):
            break
        question = _ask(training, grove, splits, open_nodes, patients[open_nodes] / (2 * leaf), shape, random)
        sums = await training.federation.total(question)
        totals = reconcile(sums, question.first_cells, question.columns.shape[1])
        column, edge = np.full(len(values), LEAF, np.int16), np.zeros(len(values), np.uint8)
        steps, counts = np.zeros((2, len(values), 2))
        column[open_nodes], edge[open_nodes], steps[open_nodes], counts[open_nodes] = best_splits(
            sums,
            totals,
            question.first_cells,
            question.columns,
            question.cuts,
            leaf,
            shape.ridge / information,
        )
        splits = Splits(
            column=np.hstack([splits.column, column.reshape(shape.trees, -1)]),
            edge=np.hstack([splits.edge, edge.reshape(shape.trees, -1)]),
        )
        values, patients = (values[:, None] + steps).ravel(), counts.ravel()
    values *= shape.rate / information / shape.trees
    return Trees(bins=training.bins, splits=splits, values=values.reshape(shape.trees, -1).astype(np.float32))


def _ask(
    training: Training,
    grove: Grove,
    splits: Splits,
    open_nodes: Integers,
    room: Floats,
    shape: Shape,
    random: np.random.Generator,
) -> TreeCells:
    """A small node has `room` for few cuts, so that its cells still hold several patients each."""
    uniform = random.random((len(open_nodes), min(shape.columns, training.width), 1 + rules.MOST_CUTS))
    edges = np.isfinite(training.bins.edges).sum(axis=1)
    columns, cuts = draw_cuts(uniform, edges, np.clip(room, 1, rules.MOST_CUTS).astype(np.int64))
    rows = sum(training.federation.sizes[site] for site in training.rows.sites)
    return TreeCells(
        rows=training.rows,
        loss=training.likelihood,
        grove=grove,
        splits=splits,
        open_nodes=open_nodes.astype(np.uint32),
        columns=columns,
        cuts=cuts,
        bits=16 if rows * rules.GRADIENT_LIMIT / rules.GRADIENT_STEP < 32000 else 32,
    )
