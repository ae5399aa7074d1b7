"""Models that are linear in their weights."""

from types import ModuleType
from typing import Any

import numpy as np
from pydantic import Field

from wardlink_common.arrays import Floats, Singles, SinglesField
from wardlink_common.models.base import Form, Slopes


class Linear(Form):
    """s = x'w + b"""

    columns: int = Field(ge=0)

    @property
    def size(self) -> int:
        return self.columns + 1

    def forward(self, library: ModuleType, inputs: Any, weights: Any) -> Any:
        return weights[:, :-1] @ inputs.T + weights[:, -1:]

    def gradient(self, inputs: Singles, weights: Singles, slopes: Slopes) -> Floats:
        slope = slopes(self.scores(inputs, weights))
        gradient = np.empty(weights.shape)
        gradient[:, :-1] = slope.astype(np.float32) @ inputs
        gradient[:, -1] = slope.sum(axis=1)
        return gradient


class Fourier(Linear):
    """Linear in x and in cos(x'p + phase) for random directions p, which approximates a Gaussian kernel."""

    directions: SinglesField
    phases: SinglesField

    @property
    def size(self) -> int:
        return self.columns + len(self.phases) + 1

    def inputs(self, design: Singles) -> Singles:
        angles = design @ self.directions
        angles += self.phases
        return np.hstack([design, np.cos(angles, out=angles)])
