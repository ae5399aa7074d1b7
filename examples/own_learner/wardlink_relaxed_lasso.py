"""An example of a learner in a package of its own: the lasso picks the columns, and a light ridge refits them."""

import numpy as np

from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.linear import Linear

SHUT_OUT = 1e6


async def fit(training: Training) -> Candidates:
    form, loss = Linear(columns=training.width), training.likelihood
    chance = np.sqrt(training.information)
    picked = await training.fit(loss, form, {f"lasso {size}": (1, size * chance) for size in (0.5, 1, 2)})
    refits = {setting: (3, SHUT_OUT * (model.weights == 0)) for setting, model in picked.scorers.items()}
    return await training.fit(loss, form, refits)
