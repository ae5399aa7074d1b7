"""A small network whose first layer is sparse, so that each hidden unit combines a few columns."""

import numpy as np

from wardlink_common.learners.shortlist import strongest_columns
from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.network import Network

HIDDEN = 16
MOST_COLUMNS = 40
LASSOS = (0.15, 0.3, 0.6)
RIDGE = 2.0
INIT = 1.0
OUT = 0.3
BIAS = 1.0
LIN = 1.0


async def fit_network(training: Training) -> Candidates:
    """Each training set starts from its own random point, so no two sets' gradients can be subtracted."""
    columns = await strongest_columns(training, np.arange(training.width), MOST_COLUMNS)
    form = Network(columns=columns, hidden=HIDDEN)
    random = training.random("network")
    inputs = len(columns) * HIDDEN
    start = training.start(training.likelihood, form)
    start[:inputs] = random.normal(0, INIT / np.sqrt(len(columns)), inputs)
    start[inputs : inputs + HIDDEN] = random.normal(0, BIAS, HIDDEN)
    start[inputs + HIDDEN : inputs + 2 * HIDDEN] = random.normal(0, OUT, HIDDEN)
    chance = np.full(form.size, np.sqrt(training.information))
    chance[inputs : inputs + 2 * HIDDEN] = 0
    chance[inputs + 2 * HIDDEN :] *= LIN
    settings = {f"lasso {size}": (RIDGE, size * chance) for size in LASSOS}
    return await training.fit(training.likelihood, form, settings, start)
