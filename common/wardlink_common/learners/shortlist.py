"""A quick choice of columns for learners whose size grows fast with their number."""

import numpy as np

from wardlink_common.arrays import Floats, Integers
from wardlink_common.learners.training import Training
from wardlink_common.models.linear import Linear


async def steepness(training: Training) -> Floats:
    """The size of each column's gradient at the null model."""
    form = Linear(columns=training.width)
    null = training.start(training.likelihood, form).astype(np.float32)
    return np.asarray(np.abs((await training.gradient(training.likelihood, form, null[None]))[0, :-1]))


async def strongest_columns(training: Training, among: Integers, most: int) -> Integers:
    """All of `among` if they are few enough, or else the steepest."""
    if len(among) <= most:
        return among
    return np.sort(among[np.argsort(-(await steepness(training))[among], kind="stable")[:most]])
