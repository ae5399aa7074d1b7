"""Sparse interactions: the lasso on all squares and pairwise products, beside ridge main effects."""

import numpy as np

from wardlink_common.learners.shortlist import strongest_columns
from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.quadratic import PRODUCT_SCALE, Quadratic

MOST_PAIRED = 32
FEWEST_HOLDERS = 100
"""Gradients of one fit differ by combinations of the holders' rows. With more holders than steps, those
differences single out nobody; and a rarer column's interactions could not be estimated anyway."""
LASSOS = (1.0, 1.5, 2.0, 3.0)
"""In standard deviations of the gradient of a product that has no effect."""


async def fit_interactions(training: Training) -> Candidates:
    columns = training.columns
    recorded = np.array([term.role != "missing" for term in columns.terms])
    common = np.flatnonzero(recorded & (columns.holders >= FEWEST_HOLDERS))
    form = Quadratic(columns=training.width, paired=await strongest_columns(training, common, MOST_PAIRED))
    is_product = np.arange(form.size) < form.products
    chance = np.sqrt(training.information) * np.where(is_product, PRODUCT_SCALE, 0.3)
    ridge = np.where(is_product, 3.0, 10.0)
    return await training.fit(
        training.likelihood, form, {f"lasso {size}": (ridge, size * chance) for size in LASSOS}
    )
