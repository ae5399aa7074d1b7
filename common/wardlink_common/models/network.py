"""A network with one hidden layer beside a linear part."""

from types import ModuleType
from typing import Any

import numpy as np
from pydantic import Field

from wardlink_common.arrays import Floats, IntegersField, Singles
from wardlink_common.models.base import Form, Slopes


class Network(Form):
    """s = v' tanh(W'x + c) + x'w + b. The parameters lie in the order W (column by column), c, v, w, b."""

    columns: IntegersField
    hidden: int = Field(ge=1)

    @property
    def size(self) -> int:
        return (len(self.columns) + 2) * self.hidden + len(self.columns) + 1

    def inputs(self, design: Singles) -> Singles:
        """With a column of ones, so that the biases need no pass of their own."""
        inputs = np.ones((len(design), len(self.columns) + 1), np.float32, order="F")
        inputs[:, :-1] = design[:, self.columns]
        return inputs

    def forward(self, library: ModuleType, inputs: Any, weights: Any) -> Any:
        return self._run(library, inputs, weights)[0]

    def gradient(self, inputs: Singles, weights: Singles, slopes: Slopes) -> Floats:
        """Back-propagation by hand, which spares a study the seconds that torch takes to load."""
        scores, activity, output = self._run(np, inputs, weights)
        slope = slopes(scores.astype(np.float64)).astype(np.float32)
        of_output = (activity @ slope[:, :, None])[:, :, 0]
        activity *= activity
        np.subtract(1, activity, out=activity)  # the derivative of tanh
        activity *= slope[:, None, :]
        of_first = (activity.reshape(of_output.size, len(inputs)) @ inputs).reshape(len(weights), self.hidden, -1)
        parts = [(of_first.mT * output).reshape(len(weights), -1), of_output, slope @ inputs]
        return np.concatenate(parts, axis=1, dtype=np.float64)

    def _run(self, library: ModuleType, inputs: Any, weights: Any) -> tuple[Any, Any, Any]:
        """The scores, the units' activity (models, units, patients), and v (models, 1, units)."""
        split = (len(self.columns) + 2) * self.hidden
        layer = weights[:, :split].reshape(len(weights), -1, self.hidden)
        first, output = layer[:, :-1].mT.reshape(len(weights) * self.hidden, -1), layer[:, -1:]
        activity = library.tanh(first @ inputs.T).reshape(len(weights), self.hidden, len(inputs))
        return (output @ activity)[:, 0] + weights[:, split:] @ inputs.T, activity, output
