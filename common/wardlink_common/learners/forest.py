"""A random forest on log-rank scores: each patient's observed less expected events under the null model."""

import math

from wardlink_common.learners.growing import Shape, grow
from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.base import Sum

TREES = 40
DEPTH = 6
MULT = 1.0
SAMPLE = 0.7
LEAF = 8
RIDGE = 3.0


async def fit_forest(training: Training) -> Candidates:
    shape = Shape(
        TREES, DEPTH, min(training.width, math.ceil(MULT * math.sqrt(training.width))), SAMPLE, LEAF, RIDGE
    )
    trees = await grow(training, Sum(constant=training.null_score), shape, "forest")
    return Candidates(
        training.likelihood, {f"{TREES} trees a fold": trees.replace(values=trees.values / TREES)}
    )
