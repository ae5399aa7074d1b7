"""Grows many regression trees on a loss's residuals, all together, at one round a level."""

from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Floats, Integers
from wardlink_common.learners.splitting import best_splits, draw_columns, draw_cuts, reconcile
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
    newton: bool = False
    """Weigh patients by the logistic loss's curvature at their own score, not by its mean."""
    guide: float = 0.0
    """The share of the column draws that goes to columns by their gain so far. The rest is spread evenly."""


async def grow(
    training: Training,
    base: Scorer,
    shape: Shape,
    label: str,
    gains: Floats | None = None,
    target: int | None = None,
) -> Trees:
    """The trees' mean, times `rate`. A leaf holds a Newton step from `base`: residuals over information.

    `gains` are the columns' gains in earlier trees. With a `target` column, the trees predict its measured
    values from the other columns, and never see an outcome.
    """
    random = training.random(label)
    grove = Grove(
        preprocessing=training.columns.preprocessing,
        bins=training.bins,
        base=base,
        trees=shape.trees,
        sample=SAMPLE,
        label=label,
        newton=shape.newton,
        target=target,
    )
    offered = training.bins.splittable
    if target is not None:
        offered = offered[offered != target]
    earned = np.zeros(training.width + 1)  # the last place takes the unsplit nodes' zeros
    earned[:-1] = 0 if gains is None else gains
    splits = Splits(column=np.zeros((shape.trees, 0), np.int16), edge=np.zeros((shape.trees, 0), np.uint8))
    values, patients = np.zeros(shape.trees), np.full(shape.trees, SAMPLE * training.patients)
    node_gains = [np.zeros((shape.trees, 0))]
    leaf = SAMPLE * max(training.federation.policy.min_patients, 10) * training.federation.study.rows_per_patient
    curvature = 1.0 if target is not None else 0.25 if shape.newton else training.mean_curvature
    for level in range(shape.depth if len(offered) else 0):
        open_nodes = np.flatnonzero(patients >= 2 * leaf)
        if not len(open_nodes):
            break
        appeal = (1 - shape.guide) / len(offered) + shape.guide * earned[offered] / max(earned.sum(), 1e-9)
        columns = draw_columns(random, offered, appeal, len(open_nodes), shape.columns)
        question = _ask(training, grove, splits, open_nodes, columns, patients[open_nodes] / (2 * leaf), random)
        sums = await training.federation.total(question)
        totals = reconcile(sums, question.first_cells, columns.shape[1])
        if level == 0:
            values = totals[:, 1] / (np.maximum(totals[:, 0], 0) + shape.ridge / curvature)
        column, edge = np.full(len(values), LEAF, np.int16), np.zeros(len(values), np.uint8)
        gain, (steps, counts) = np.zeros(len(values)), np.zeros((2, len(values), 2))
        column[open_nodes], edge[open_nodes], gain[open_nodes], steps[open_nodes], counts[open_nodes] = best_splits(
            sums, totals, question.first_cells, columns, question.cuts, leaf, shape.ridge / curvature
        )
        np.add.at(earned, column, gain)
        node_gains.append(gain.reshape(shape.trees, -1))
        splits = Splits(
            column=np.hstack([splits.column, column.reshape(shape.trees, -1)]),
            edge=np.hstack([splits.edge, edge.reshape(shape.trees, -1)]),
        )
        values, patients = (values[:, None] + steps).ravel(), counts.ravel()
    values *= shape.rate / curvature / shape.trees
    return Trees(
        bins=training.bins,
        splits=splits,
        values=values.reshape(shape.trees, -1).astype(np.float32),
        gains=np.hstack(node_gains).astype(np.float32),
    )


def _ask(
    training: Training,
    grove: Grove,
    splits: Splits,
    open_nodes: Integers,
    columns: Integers,
    room: Floats,
    random: np.random.Generator,
) -> TreeCells:
    """A small node has `room` for few cuts, so that its cells still hold several patients each."""
    bins, counts = training.bins, np.clip(room, 1, rules.MOST_CUTS).astype(np.int64)
    edges = np.isfinite(bins.edges).sum(axis=1)
    cuts = draw_cuts(random.random(columns.shape), columns, edges, bins.gaps >= 0, counts, rules.MOST_CUTS)
    rows = sum(training.federation.sizes[site] for site in training.rows.sites)
    noise = 10 * rules.CELL_NOISE * training.federation.study.rows_per_patient
    return TreeCells(
        rows=training.rows,
        loss=training.likelihood,
        balance=training.balance,
        grove=grove,
        splits=splits,
        open_nodes=open_nodes.astype(np.uint32),
        columns=columns.astype(np.int16),
        cuts=cuts,
        bits=16 if (rows * rules.GRADIENT_LIMIT + noise) / rules.GRADIENT_STEP < 32000 else 32,
    )
