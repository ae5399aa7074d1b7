"""Better guesses than the mean for missing numbers. None uses an outcome, and none stores a patient."""

from dataclasses import replace

import numpy as np

from wardlink_common.learners.clustering import fit_prototypes
from wardlink_common.learners.growing import Shape, grow
from wardlink_common.learners.training import Training
from wardlink_common.models.base import Sum
from wardlink_common.models.prototypes import NeighbourImpute
from wardlink_common.models.tree_impute import TreeImpute
from wardlink_common.preprocessing.bins import cumulative_shares, fit_bins
from wardlink_common.preprocessing.steps import Impute, Preprocessing, Select
from wardlink_common.preprocessing.survey import LIMIT
from wardlink_common.questions.columns import HISTOGRAM_EDGES
from wardlink_common.questions.learning import OutcomeHistogram

NEIGHBOURS = 4
TREES = Shape(trees=8, depth=4, columns=12, ridge=3.0, guide=0.5)


async def impute(training: Training) -> Training:
    """Moves the filling of gaps to after the scaling, and does it by the study's method."""
    method, columns = training.federation.study.learners.impute, training.columns
    if method == "mean" or columns.is_flag.all():
        return training
    steps = columns.preprocessing.steps
    at, plain = next((at, step) for at, step in enumerate(steps) if isinstance(step, Impute))
    plain = Impute(fill=Preprocessing(steps=steps[at + 1 :]).apply(plain.fill[None])[0])
    step = await {"median": _median, "neighbours": _neighbours, "trees": _trees}[method](training, plain)
    columns = replace(columns, preprocessing=columns.preprocessing.with_gaps().then(step), imputed=True)
    return replace(training, columns=columns, bins=await fit_bins(training.federation, training.rows, columns))


async def _median(training: Training, plain: Impute) -> Impute:
    numbers = np.flatnonzero(~training.columns.is_flag)
    measured = training.columns.preprocessing.with_gaps().then(Select(columns=numbers))
    question = OutcomeHistogram(rows=training.rows, preprocessing=measured, edges=HISTOGRAM_EDGES[1:-1])
    fill = plain.fill.copy()
    for column, counts in zip(numbers, (await training.federation.total(question)).sum(axis=0), strict=True):
        fill[column] = np.interp(0.5, cumulative_shares(counts), HISTOGRAM_EDGES)
    return Impute(fill=fill)


async def _neighbours(training: Training, plain: Impute) -> Impute:
    columns = training.columns
    compared = np.flatnonzero([term.role != "missing" for term in columns.terms])
    found = await fit_prototypes(training, columns.preprocessing.with_gaps().then(Select(columns=compared)))
    if not len(found.centres):
        return plain
    return NeighbourImpute(
        fill=plain.fill,
        compared=compared,
        centres=found.centres,
        gives=found.measured & ~columns.is_flag[compared],
        neighbours=min(NEIGHBOURS, len(found.centres) // 8 + 1),
    )


async def _trees(training: Training, plain: Impute) -> Impute:
    """For the numbers that enough training patients lack to have a flag for it."""
    targets = np.flatnonzero((training.bins.gaps >= 0) & ~training.columns.is_flag)
    trees = await training.federation.gather(
        grow(training, Sum(), TREES, f"impute {target}", target=target) for target in targets.tolist()
    )
    return TreeImpute(fill=plain.fill, columns=targets, trees=tuple(trees), limit=LIMIT) if trees else plain
