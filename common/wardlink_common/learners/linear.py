"""Penalised linear models: Cox's for a survival outcome, logistic regression for a binary one."""

import numpy as np

from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.linear import Linear

RIDGES = (1, 3, 10, 30, 100, 300, 1000)
LASSOS = (0.125, 0.25, 0.5, 1, 1.5, 2, 3)
"""In standard deviations of the gradient of a column that has no effect."""


async def fit_ridge(training: Training) -> Candidates:
    """Minimise the negative log likelihood plus ridge |w|^2 / 2."""
    form = Linear(columns=training.width)
    return await training.fit(training.likelihood, form, {f"ridge {ridge}": (ridge, 0) for ridge in RIDGES})


async def fit_lasso(training: Training) -> Candidates:
    """Minimise the negative log likelihood plus lasso |w|. A slight ridge keeps collinear columns finite."""
    chance = np.sqrt(training.information)
    form = Linear(columns=training.width)
    return await training.fit(training.likelihood, form, {f"lasso {size}": (1, size * chance) for size in LASSOS})
