"""Support vector machines with a squared hinge: on pairs' ranks for survival, on the class for a binary outcome.

They are fitted in the primal, on explicit features, because support vectors would be patients.
"""

import numpy as np

from wardlink_common.learners.training import Candidates, Training
from wardlink_common.losses import LossName
from wardlink_common.models.linear import Fourier, Linear

RIDGES = (3, 10, 30, 100, 300, 1000)
KERNEL_RIDGES = (30, 100, 300, 1000, 3000)
FOURIER_FEATURES = 256


def _hinge(training: Training) -> LossName:
    return "ranking" if training.likelihood == "cox" else "hinge"


async def fit_svm(training: Training) -> Candidates:
    form = Linear(columns=training.width)
    return await training.fit(_hinge(training), form, {f"ridge {ridge}": (ridge, 0) for ridge in RIDGES})


async def fit_kernel_svm(training: Training) -> Candidates:
    """The kernel is linear plus exp(-|x - y|^2 / columns). Each fold draws its own Fourier features."""
    random = training.random("kernel svm")
    directions = random.normal(0, np.sqrt(2 / training.width), (training.width, FOURIER_FEATURES))
    phases = random.uniform(0, 2 * np.pi, FOURIER_FEATURES)
    form = Fourier(columns=training.width, directions=directions.astype(np.float32), phases=phases.astype(np.float32))
    shares = np.where(np.arange(form.size) < training.width, 0.2, 1.0)
    settings = {f"ridge {ridge}": (ridge * shares, 0) for ridge in KERNEL_RIDGES}
    return await training.fit(_hinge(training), form, settings)
