"""Sparse interactions: the lasso on all squares and pairwise products, beside lightly penalised main effects."""

import numpy as np

from wardlink_common.learners.shortlist import strongest_columns
from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.quadratic import PRODUCT_SCALE, Quadratic
from wardlink_common.questions.fitting import SECRET_TERM_SD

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
    product_chance = np.hypot(PRODUCT_SCALE * np.sqrt(training.information), SECRET_TERM_SD)
    chance = np.where(is_product, product_chance, 0.3 * np.sqrt(training.information))
    ridge = np.where(is_product, 2.0, 10.0)
    return await training.fit(training.likelihood, form, {f"lasso {size}": (ridge, size * chance) for size in LASSOS})
