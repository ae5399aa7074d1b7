"""Models that look up prototypes, each the mean of many patients, where others would look up patients."""

import numpy as np
from pydantic import Field

from wardlink_common.arrays import FlagsField, Floats, FloatsField, IntegersField, Singles
from wardlink_common.models.base import Scorer
from wardlink_common.preprocessing.steps import Impute


def squared_distances(points: Floats, centres: Floats) -> Floats:
    """(points, centres), over the columns in which a point is measured."""
    known, values = ~np.isnan(points), np.nan_to_num(points)
    return np.asarray((values**2).sum(axis=1)[:, None] - 2 * values @ centres.T + known @ (centres**2).T)


def nearness(points: Floats, centres: Floats, neighbours: int) -> Floats:
    """(points, centres) weights that fall to zero at the nearest centre beyond the `neighbours`."""
    distances = squared_distances(points, centres)
    if neighbours >= len(centres):
        return np.ones(distances.shape)
    beyond = np.partition(distances, neighbours, axis=1)[:, neighbours, None]
    return np.asarray(np.maximum(beyond - distances, 0) + 1e-9)


class Neighbours(Scorer):
    """The log odds of the event among the patients of the nearest prototypes."""

    columns: IntegersField
    stretch: FloatsField
    centres: FloatsField
    """(prototypes, columns), stretched."""
    patients: FloatsField
    events: FloatsField
    neighbours: int = Field(ge=1)

    def scores(self, design: Singles) -> Floats:
        weights = nearness(design[:, self.columns] * self.stretch, self.centres, self.neighbours)
        return np.asarray(np.log(weights @ self.events) - np.log(weights @ (self.patients - self.events)))


class NeighbourImpute(Impute):
    """A missing number becomes the nearest prototypes' mean of it."""

    compared: IntegersField
    centres: FloatsField
    """(prototypes, compared columns)"""
    is_number: FlagsField
    """Per compared column. The others take `fill`."""
    neighbours: int = Field(ge=1)

    def apply(self, matrix: Floats) -> Floats:
        weights = nearness(matrix[:, self.compared], self.centres, self.neighbours)
        fill = np.tile(self.fill, (len(matrix), 1))
        fill[:, self.compared[self.is_number]] = (
            weights @ self.centres[:, self.is_number] / weights.sum(axis=1, keepdims=True)
        )
        return np.where(np.isnan(matrix), fill, matrix)
