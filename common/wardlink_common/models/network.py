"""A network with one hidden layer beside a linear part."""

from types import ModuleType
from typing import Any

import numpy as np
from pydantic import Field

from wardlink_common.arrays import IntegersField, Singles
from wardlink_common.models.base import Form


class Network(Form):
    """s = v' tanh(W'x + c) + x'w + b. The parameters lie in the order W (column by column), c, v, w, b."""

    columns: IntegersField
    hidden: int = Field(ge=1)

    @property
    def size(self) -> int:
        return (len(self.columns) + 2) * self.hidden + len(self.columns) + 1

    def inputs(self, design: Singles) -> Singles:
        return np.ascontiguousarray(design[:, self.columns])

    def forward(self, library: ModuleType, inputs: Any, weights: Any) -> Any:
        split = (len(self.columns) + 2) * self.hidden
        layer = weights[:, :split].reshape(len(weights), -1, self.hidden)
        activity = library.tanh(layer[:, :-2].mT @ inputs.T + layer[:, -2, :, None])
        return (layer[:, -1:] @ activity)[:, 0] + weights[:, split:-1] @ inputs.T + weights[:, -1:]
