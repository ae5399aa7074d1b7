"""Networks of several layers: a perceptron, or a tower for each group of columns beside a linear part."""

from types import ModuleType
from typing import Any, Literal

import numpy as np
from pydantic import Field

from wardlink_common.arrays import IntegersField, Singles, SinglesField
from wardlink_common.models.base import Form


class Layers(Form):
    """s = sum over towers of v' h(x) + x'w + b, with h the tower's last layer, and w on the `wide` columns.

    The parameters lie tower by tower (each layer's matrix and biases, then v), then w and b. They are
    measured from `origin`, so that a ridge holds the network near its start, where a deep one still
    passes a signal. Held near zero it would not.
    """

    towers: tuple[IntegersField, ...] = Field(min_length=1)
    hidden: tuple[int, ...] = Field(min_length=1)
    activation: Literal["tanh", "relu"]
    wide: IntegersField
    origin: SinglesField

    @property
    def size(self) -> int:
        return len(self.origin)

    def inputs(self, design: Singles) -> Singles:
        return np.ascontiguousarray(design[:, np.concatenate([*self.towers, self.wide])])

    def forward(self, library: ModuleType, inputs: Any, weights: Any) -> Any:
        weights, models = weights + library.asarray(self.origin, device=weights.device), len(weights)
        scores, first, used = weights[:, -1:], 0, 0
        for tower in self.towers:
            activity, first = inputs[:, first : first + len(tower)].T, first + len(tower)
            for units in self.hidden:
                size = units * (activity.shape[-2] + 1)
                layer, used = weights[:, used : used + size].reshape(models, units, -1), used + size
                activity = layer[:, :, :-1] @ activity + layer[:, :, -1:]
                activity = library.tanh(activity) if self.activation == "tanh" else activity.clip(0, 4)
            scores = scores + (weights[:, None, used : used + units] @ activity)[:, 0]
            used += units
        return scores + weights[:, used:-1] @ inputs[:, first:].T
