"""From candidate items to whole points: the lasso orders the items, and the first few are refitted and rounded."""

from typing import cast

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.learners.shortlist import steepness
from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.base import Parametric
from wardlink_common.models.linear import Linear
from wardlink_common.models.points import Points
from wardlink_common.preprocessing.fold import FLAG_SCALE
from wardlink_common.preprocessing.steps import Standardise

PATH = np.geomspace(0.8, 0.03, 12)
"""Lasso penalties, as shares of the least one that keeps nothing."""
RIDGE = 2.0
LIGHT_LASSO = 0.5
"""In standard deviations of the gradient of a column that has no effect. It merges bands that hardly differ."""
LEFT_OUT = 1e9
LARGEST = 8
"""About the points of the weightiest item."""


def _weights(fits: Candidates) -> Floats:
    return np.array([cast(Parametric, scorer).weights for scorer in fits.scorers.values()], np.float64)


async def fit_points(training: Training) -> dict[str, Points]:
    """A score for each number of items, from a training set that has been itemised."""
    form, items = Linear(columns=training.width), list(training.columns.by_feature().values())
    steepest = (await steepness(training)).max()
    path = _weights(await training.fit("logistic", form, {str(share): (RIDGE, share * steepest) for share in PATH}))
    sizes = np.column_stack([np.abs(path[:, columns]).sum(axis=1) for columns in items])
    by_entry = np.lexsort((-sizes.sum(axis=0), -(sizes > 0).sum(axis=0)))

    lasso, settings = np.full(form.size, LEFT_OUT), {}
    for count in range(1, training.federation.study.learners.bedside.items + 1):
        if count <= len(items):
            lasso[items[by_entry[count - 1]]] = LIGHT_LASSO * np.sqrt(training.information)
        settings[f"at most {count} items"] = (RIDGE, lasso.copy())

    def rounded(weights: Floats) -> Points:
        effects = weights[:-1] / FLAG_SCALE
        unit = max(max(np.abs(effects[columns]).sum() for columns in items) / LARGEST, 1e-3)
        points, held = np.rint(effects / unit), cast(Standardise, training.columns.preprocessing.steps[-1]).centre
        return Points(per_flag=points, per_point=unit, constant=weights[-1] - unit * points @ held)

    return dict(zip(settings, map(rounded, _weights(await training.fit("logistic", form, settings))), strict=True))


async def fit_points_score(training: Training) -> Candidates:
    """Cross-validation picks the number of items, on the rounded scores."""
    return Candidates("logistic", dict(await fit_points(training)))
