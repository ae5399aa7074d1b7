"""A random forest on log-rank scores: each patient's observed less expected events under the null model."""

import math

from wardlink_common.learners.growing import Shape, grow
from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.base import Sum

TREES = 40
"""In each of the five folds, whose forests are averaged."""
DEPTH = 7
RIDGE = 2.0


async def fit_forest(training: Training) -> Candidates:
    shape = Shape(TREES, DEPTH, math.ceil(math.sqrt(training.width)), RIDGE)
    trees = await grow(training, Sum(constant=training.null_score), shape, "forest")
    return Candidates(training.likelihood, {f"{TREES} trees a fold": trees})
