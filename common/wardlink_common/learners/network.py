"""A small network whose first layer is sparse, so that each hidden unit combines a few columns."""

import numpy as np

from wardlink_common.learners.shortlist import strongest_columns
from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.network import Network

HIDDEN = 10
MOST_COLUMNS = 40
RIDGE = 5.0
LASSOS = (0.1, 0.25, 0.6)
"""On the weights that leave the columns, in standard deviations of the gradient of a column with no effect."""


async def fit_network(training: Training) -> Candidates:
    """Each training set starts from its own random point, so no two sets' gradients can be subtracted."""
    columns = await strongest_columns(training, np.arange(training.width), MOST_COLUMNS)
    form = Network(columns=columns, hidden=HIDDEN)
    first_layer = slice(len(columns) * HIDDEN)
    biases_and_outputs = slice(first_layer.stop, first_layer.stop + 2 * HIDDEN)

    random = training.random("network")
    start = training.start(training.likelihood, form)
    start[first_layer] = random.normal(0, 0.5 / np.sqrt(len(columns)), first_layer.stop)
    start[biases_and_outputs] = random.normal(0, 1, 2 * HIDDEN)

    chance = np.full(form.size, np.sqrt(training.information))
    chance[biases_and_outputs] = 0
    settings = {f"lasso {size}": (RIDGE, size * chance) for size in LASSOS}
    return await training.fit(training.likelihood, form, settings, start)
