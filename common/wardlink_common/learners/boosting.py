"""Gradient boosting in few, wide steps: each averages many small trees, since every level costs a round."""

import numpy as np

from wardlink_common.learners.growing import Shape, grow
from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.base import Scorer, Sum

STEPS = 16
TREES = 16
DEPTH = 3
RIDGE = 5.0


async def fit_boosting(training: Training) -> Candidates:
    """Cross-validation picks the number of steps. With more events, each step can safely be longer."""
    rate = float(np.clip(0.1 * np.cbrt(training.information), 0.4, 1.0))
    shape = Shape(TREES, DEPTH, int(np.clip(training.width // 3, 4, 32)), RIDGE, rate)
    model = Sum(constant=training.null_score)
    stages: dict[str, Scorer] = {}
    for step in range(1, STEPS + 1):
        model = model.replace(parts=(*model.parts, await grow(training, model, shape, f"boosting {step}")))
        stages[f"{step} steps"] = model
    return Candidates(training.likelihood, stages)
