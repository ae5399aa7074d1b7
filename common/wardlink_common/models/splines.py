"""A linear model in which some columns may bend."""

import numpy as np

from wardlink_common.arrays import Floats, IntegersField, Singles, SinglesField
from wardlink_common.models.linear import Linear


def natural_basis(values: Floats | Singles, knots: Floats | Singles) -> Floats:
    """Restricted cubic splines: 1, x, and a cubic for each inner knot, all straight beyond the outer knots.

    Values (patients, columns) and knots (columns, k) give (k, patients, columns).
    """
    at = knots.T.copy()[:, None, :]
    beyond = np.maximum(values - at, 0)
    cubes = beyond * beyond * beyond
    slopes = (cubes[:-1] - cubes[-1]) / (at[-1] - at[:-1])
    return np.stack([np.ones_like(values), values, *(slopes[:-1] - slopes[-1])])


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
        basis = natural_basis(design.take(self.curved, axis=1), self.knots)
        inputs, mixtures = np.empty((len(design), self.size - 1), np.float32), self.mixing.shape[2]
        inputs[:, : self.columns] = design
        for number, mixture in enumerate(np.ascontiguousarray(self.mixing.T)):
            inputs[:, self.columns + number :: mixtures] = np.einsum("kpc,kc->pc", basis, mixture)
        return inputs
