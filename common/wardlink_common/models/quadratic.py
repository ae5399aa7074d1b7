"""A linear model with the squares and pairwise products of some columns."""

from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from wardlink_common.arrays import Floats, Integers, IntegersField, Singles
from wardlink_common.models.base import Slopes
from wardlink_common.models.linear import Linear

PRODUCT_SCALE = 0.25
"""A flag's products with the other columns spell out its holder's whole row, so they sit deeper in the noise."""


class Quadratic(Linear):
    """s = z'Az / 4 + x'w + b, with z some columns of x and A upper triangular. A's entries come first.

    The products are never stored: they would take more memory than all else at a site.
    """

    paired: IntegersField

    @cached_property
    def pairs(self) -> tuple[Integers, Integers]:
        return np.triu_indices(len(self.paired))

    @property
    def products(self) -> int:
        return len(self.paired) * (len(self.paired) + 1) // 2

    @property
    def size(self) -> int:
        return self.products + self.columns + 1

    def forward(self, library: ModuleType, inputs: Any, weights: Any) -> Any:
        paired, side = inputs[:, self.paired], len(self.paired)
        matrices = library.zeros((len(weights), side, side), dtype=library.float32, device=weights.device)
        matrices[:, *self.pairs] = PRODUCT_SCALE * weights[:, : self.products]
        linear = super().forward(library, inputs, weights[:, self.products :])
        return linear + library.einsum("mpc,pc->mp", paired @ matrices, paired)

    def gradient(self, inputs: Singles, weights: Singles, slopes: Slopes) -> Floats:
        paired = np.ascontiguousarray(inputs[:, self.paired].T)
        slope = slopes(self.scores(inputs, weights)).astype(np.float32)
        products = ((slope[:, None, :] * paired) @ paired.T)[:, *self.pairs]
        parts = [PRODUCT_SCALE * products, slope @ inputs, slope.sum(axis=1, keepdims=True)]
        return np.concatenate(parts, axis=1, dtype=np.float64)
