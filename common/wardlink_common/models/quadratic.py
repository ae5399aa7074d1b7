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

    @cached_property
    def places(self) -> Integers:
        """Of the pairs, in A laid out flat."""
        return self.pairs[0] * len(self.paired) + self.pairs[1]

    @property
    def products(self) -> int:
        return len(self.paired) * (len(self.paired) + 1) // 2

    @property
    def size(self) -> int:
        return self.products + self.columns + 1

    def inputs(self, design: Singles) -> Singles:
        """z, then x. Each column's values lie together."""
        return np.ascontiguousarray(np.concatenate([design.T[self.paired], design.T])).T

    def forward(self, library: ModuleType, inputs: Any, weights: Any) -> Any:
        models, side = len(weights), len(self.paired)
        paired = inputs.T[:side]
        matrices = library.zeros((models, side * side), dtype=library.float32, device=weights.device)
        matrices[:, self.places] = PRODUCT_SCALE * weights[:, : self.products]
        mixed = (matrices.reshape(models * side, side) @ paired).reshape(models, side, len(inputs))
        linear = super().forward(library, inputs[:, side:], weights[:, self.products :])
        return linear + library.einsum("mcp,cp->mp", mixed, paired)

    def gradient(self, inputs: Singles, weights: Singles, slopes: Slopes) -> Floats:
        models, side = len(weights), len(self.paired)
        slope = slopes(self.scores(inputs, weights)).astype(np.float32)
        weighted = (slope[:, None, :] * inputs.T[:side]).reshape(models * side, len(inputs))
        products = (weighted @ inputs[:, :side]).reshape(models, side * side).take(self.places, axis=1)
        parts = [PRODUCT_SCALE * products, slope @ inputs[:, side:], slope.sum(axis=1, keepdims=True)]
        return np.concatenate(parts, axis=1, dtype=np.float64)
