"""A linear model in which some columns may bend."""

import numpy as np

from wardlink_common.arrays import Floats, IntegersField, Singles, SinglesField
from wardlink_common.models.linear import Linear


def natural_basis(values: Floats | Singles, knots: Floats | Singles) -> Floats:
    """Restricted cubic splines: 1, x, and a cubic for each inner knot, all straight beyond the outer knots.

    Values (patients, columns) and knots (columns, k) give (patients, columns, k).
    """
    beyond = np.maximum(values[..., None] - knots, 0)
    cubes = beyond * beyond * beyond
    slopes = (cubes[..., :-1] - cubes[..., -1:]) / (knots[:, -1:] - knots[:, :-1])
    line = np.stack([np.ones_like(values), values], axis=-1)
    return np.concatenate([line, slopes[..., :-1] - slopes[..., -1:]], axis=-1)


class Splines(Linear):
    """Linear in x, and in some mixtures of each `curved` column's spline basis."""

    curved: IntegersField
    knots: SinglesField
    """(curved columns, k)"""
    mixing: SinglesField
    """(curved columns, k, k - 2)"""

    @property
    def size(self) -> int:
        return self.columns + len(self.mixing) * int(self.mixing.shape[2]) + 1

    def inputs(self, design: Singles) -> Singles:
        bends = natural_basis(design[:, self.curved], self.knots).transpose(1, 0, 2) @ self.mixing
        bends = bends.transpose(1, 0, 2).reshape(len(design), self.size - self.columns - 1)
        return np.hstack([design, bends], dtype=np.float32)
