"""Gradient boosting in few, wide steps: each averages many small trees, since every level costs a round."""

import numpy as np

from wardlink_common.learners.growing import Shape, grow
from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.base import Scorer, Sum
from wardlink_common.models.trees import Trees

TREES = 12
RIDGE = 6.0


async def boost(training: Training, steps: int) -> list[Trees]:
    """With more events, each step can safely be longer, and earlier gains say more of which columns to try."""
    settings = training.federation.study.learners.boosting
    shape = Shape(
        trees=TREES,
        depth=settings.depth,
        columns=int(np.clip(len(training.bins.splittable) // 2, 4, 32)),
        ridge=RIDGE,
        rate=settings.rate or float(np.clip(0.07 * np.cbrt(training.information), 0.35, 1.0)),
        newton=training.likelihood == "logistic",
        guide=float(np.clip((training.information - 100) / 800, 0, 0.6)),
    )
    grown: list[Trees] = []
    gains = np.zeros(training.width)
    for step in range(1, steps + 1):
        base = Sum(parts=tuple(grown), constant=training.null_score)
        grown.append(await grow(training, base, shape, f"boosting {step}", gains))
        gains += grown[-1].column_gains().sum(axis=0)
    return grown


async def fit_boosting(training: Training) -> Candidates:
    """Cross-validation picks the number of steps."""
    grown = await boost(training, training.federation.study.learners.boosting.steps)
    stages: dict[str, Scorer] = {
        f"{steps} steps": Sum(parts=tuple(grown[:steps]), constant=training.null_score)
        for steps in range(1, len(grown) + 1)
    }
    return Candidates(training.likelihood, stages)
