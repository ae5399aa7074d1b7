"""A quick choice of columns for learners whose size grows fast with their number."""

import numpy as np

from wardlink_common.arrays import Integers
from wardlink_common.learners.training import Training
from wardlink_common.models.linear import Linear


async def strongest_columns(training: Training, among: Integers, most: int) -> Integers:
    """All of `among` if they are few enough, or else those with the steepest gradient at the null model."""
    if len(among) <= most:
        return among
    form = Linear(columns=training.width)
    null = training.start(training.likelihood, form).astype(np.float32)
    steepness = np.abs((await training.gradient(training.likelihood, form, null[None]))[0, among])
    return np.sort(among[np.argsort(-steepness, kind="stable")[:most]])
