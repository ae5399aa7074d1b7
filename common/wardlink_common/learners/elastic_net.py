"""The elastic net on restricted cubic splines, so that risk may bend with each number."""

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.linear import Linear
from wardlink_common.models.splines import Splines, natural_basis
from wardlink_common.preprocessing.bins import quantiles
from wardlink_common.preprocessing.survey import LIMIT

KNOT_LEVELS = {3: (0.1, 0.5, 0.9), 4: (0.05, 0.35, 0.65, 0.95), 5: (0.05, 0.275, 0.5, 0.725, 0.95)}
"""Harrell's placing."""
BEND_SD = 0.6
"""Below a column's 1, so that a bend is penalised more than a slope."""
LEAST_SPREAD = 0.5
"""Of the outer knots, in SDs. A column that is nearly one value stays straight."""
RIDGES = (5, 30, 150)
LASSOS = (0.1, 0.4, 1.0)
"""In standard deviations of the gradient of a column that has no effect."""


async def fit_elastic_net(training: Training) -> Candidates:
    """Minimise the negative log likelihood plus ridge |w|^2 / 2 + lasso |w|."""
    chance = np.sqrt(training.information)
    settings = {f"ridge {ridge}, lasso {size}": (ridge, size * chance) for ridge in RIDGES for size in LASSOS}
    return await training.fit(training.likelihood, _splines(training), settings)


def _splines(training: Training) -> Linear:
    count, numeric = training.federation.study.learners.elastic_net.knots, np.flatnonzero(~training.columns.is_flag)
    if not count or not len(numeric):
        return Linear(columns=training.width)
    knots = quantiles(training.bins, numeric, np.array(KNOT_LEVELS[count]))
    wide = knots[:, -1] - knots[:, 0] >= LEAST_SPREAD
    typical = quantiles(training.bins, numeric[wide], np.linspace(0.01, 0.99, 50))
    return Splines(
        columns=training.width,
        curved=numeric[wide],
        knots=knots[wide].astype(np.float32),
        mixing=_mixing(typical, knots[wide]).astype(np.float32),
    )


def _mixing(typical: Floats, knots: Floats) -> Floats:
    """Makes each column's bends uncorrelated with it and with each other, and keeps them within its limits."""
    basis = natural_basis(typical.T, knots).T
    moments = basis.mT @ basis / basis.shape[1] + 1e-4 * np.eye(knots.shape[1])
    mixing = BEND_SD * np.linalg.inv(np.linalg.cholesky(moments)).mT[:, :, 2:]
    possible = np.linspace(-LIMIT, LIMIT, 33)[:, None].repeat(len(knots), axis=1)
    largest = np.abs(natural_basis(possible, knots).T @ mixing).max(axis=1, keepdims=True)
    return np.asarray(mixing / np.maximum(largest / LIMIT, 1))
