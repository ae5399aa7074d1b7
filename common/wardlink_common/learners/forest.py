"""A random forest on each patient's observed less expected events: the Gini criterion, or the log-rank score.

Noise hides what a node of a few patients holds, so the trees cannot grow as deep as on pooled rows, and weak
columns get no turn. A later pass, on what the earlier ones leave unexplained, gives them one.
"""

import math

import numpy as np

from wardlink_common.learners.growing import Shape, grow
from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.base import Sum
from wardlink_common.models.trees import Trees
from wardlink_common.policy import FOLDS

RIDGE = 1.0
LEAST_RATIO = 0.1
"""No leaf's risk is taken to be below this share of the mean."""


def forest_shape(training: Training, trees: int, depth: int) -> Shape:
    return Shape(trees, depth, math.ceil(math.sqrt(training.width)), RIDGE)


async def fit_forest(training: Training) -> Candidates:
    settings = training.federation.study.learners.forest
    trees = math.ceil(settings.trees / FOLDS / settings.passes)
    shape, model = forest_shape(training, trees, settings.depth), Sum(constant=training.null_score)
    for number in range(settings.passes):
        grown = await grow(training, model, shape, f"forest {number}")
        model = model.replace(parts=(*model.parts, grown if number else _on_log_scale(grown, training)))
    return Candidates(training.likelihood, {f"{trees * settings.passes} trees a fold": model})


def _on_log_scale(forest: Trees, training: Training) -> Trees:
    """Each leaf's own log odds or log hazard ratio. One Newton step would overshoot it where risk is high."""
    trees, share = len(forest.values), training.events / training.patients
    excess = forest.values * trees * training.mean_curvature
    logs = np.log(np.maximum(1 + excess / share, LEAST_RATIO))
    if training.likelihood == "logistic":
        logs -= np.log(np.maximum(1 - excess / max(1 - share, 1e-3), LEAST_RATIO))
    return forest.replace(values=(logs / trees).astype(np.float32))
