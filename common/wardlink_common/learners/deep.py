"""Deeper networks: a multilayer perceptron, and a wide-and-deep one with a tower for each group of features."""

from fnmatch import fnmatchcase

import numpy as np

from wardlink_common.arrays import Floats, Integers
from wardlink_common.learners.shortlist import strongest_columns
from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.layers import Layers
from wardlink_common.study.learners import NetworkSettings

MOST_COLUMNS = 64
"""Of a tower. The gradient's size, and its secret term, grow with the first layer."""
RIDGES = (15, 60, 240)
OUTPUT_SHARE = 0.1
"""Of the ridge, on the weights that leave a tower."""
FIRST_GAIN = 0.5
"""The first layer starts nearly linear, so that the network bends only where the data ask it to."""


async def fit_mlp(training: Training) -> Candidates:
    columns = await strongest_columns(training, np.arange(training.width), MOST_COLUMNS)
    return await _fit_layers(training, training.federation.study.learners.mlp, [columns], columns[:0])


async def fit_wide_deep(training: Training) -> Candidates:
    settings = training.federation.study.learners.wide_deep
    groups: dict[str, list[int]] = {}
    for column, term in enumerate(training.columns.terms):
        named = (name for name, ways in settings.groups.items() if any(fnmatchcase(term.feature, way) for way in ways))
        groups.setdefault(next(named, term.group), []).append(column)
    towers = await training.federation.gather(
        strongest_columns(training, np.array(columns), MOST_COLUMNS) for columns in groups.values()
    )
    return await _fit_layers(training, settings, towers, np.concatenate(towers))


async def _fit_layers(
    training: Training, settings: NetworkSettings, towers: list[Integers], wide: Integers
) -> Candidates:
    """Each training set starts from its own random point, so no two sets' gradients can be subtracted."""
    random = training.random(f"layers {settings.hidden} {len(wide)}")
    origin: list[Floats] = []
    shares: list[Floats] = []
    for tower in towers:
        entering, gain = len(tower), FIRST_GAIN
        for units in settings.hidden:
            origin.append(random.normal(0, gain / np.sqrt(entering), units * (entering + 1)))
            shares.append(np.ones(units * (entering + 1)))
            entering, gain = units, 1.0 if settings.activation == "tanh" else np.sqrt(2)
        origin.append(np.zeros(entering))
        shares.append(np.full(entering, OUTPUT_SHARE))
    form = Layers(
        towers=tuple(towers),
        hidden=settings.hidden,
        activation=settings.activation,
        wide=wide,
        origin=np.concatenate([*origin, np.zeros(len(wide) + 1)], dtype=np.float32),
    )
    share = np.concatenate([*shares, np.ones(len(wide) + 1)])
    return await training.fit(training.likelihood, form, {f"ridge {ridge}": (ridge * share, 0) for ridge in RIDGES})
