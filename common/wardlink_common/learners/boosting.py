"""Gradient boosting in few, wide steps: each averages many small trees, since every level costs a round."""

from wardlink_common.learners.growing import Shape, grow
from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.base import Scorer, Sum

STEPS = 16
TREES = 16
DEPTH = 3
RATE = 0.7
FRAC = 0.25
SAMPLE = 0.7
LEAF = 8
RIDGE = 5.0


async def fit_boosting(training: Training) -> Candidates:
    """Cross-validation picks the number of steps."""
    shape = Shape(
        TREES, DEPTH, min(training.width, max(4, min(32, round(FRAC * training.width)))), SAMPLE, LEAF, RIDGE
    )
    model = Sum(constant=training.null_score)
    stages: dict[str, Scorer] = {}
    for step in range(1, STEPS + 1):
        trees = await grow(training, model, shape, f"boosting {step}")
        model = model.replace(parts=(*model.parts, trees.replace(values=trees.values * (RATE / TREES))))
        stages[f"{step} steps"] = model
    return Candidates(training.likelihood, stages)
