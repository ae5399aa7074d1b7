"""A network with one hidden layer beside a linear part."""

from types import ModuleType
from typing import Any

import numpy as np
from pydantic import Field

from wardlink_common.arrays import Floats, IntegersField, Singles
from wardlink_common.models.base import Form, Slopes


class Differentiated(Form):
    """A form whose gradient torch works out."""

    def forward(self, library: ModuleType, inputs: Any, weights: Any) -> Any:
        """Runs on torch for training and on numpy for scoring, which then starts far sooner."""
        raise NotImplementedError

    def scores(self, inputs: Singles, weights: Singles) -> Floats:
        return np.asarray(self.forward(np, inputs, weights), np.float64)

    def gradient(self, inputs: Singles, weights: Singles, slopes: Slopes) -> Floats:
        import torch

        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # the sums must not depend on the number of cores
        try:
            parameters = torch.from_numpy(weights).requires_grad_()
            scores = self.forward(torch, torch.from_numpy(inputs), parameters)
            slope = slopes(scores.detach().numpy().astype(np.float64))
            (gradient,) = torch.autograd.grad(scores, parameters, torch.from_numpy(slope).float())
        finally:
            torch.set_num_threads(threads)
        return np.asarray(gradient.numpy(), np.float64)


class Network(Differentiated):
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
