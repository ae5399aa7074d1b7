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


def nearness(distances: Floats, neighbours: int) -> Floats:
    """(points, centres) weights that fall to zero at the nearest centre beyond the `neighbours`."""
    if neighbours >= distances.shape[1]:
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
        weights = nearness(squared_distances(design[:, self.columns] * self.stretch, self.centres), self.neighbours)
        return np.asarray(np.log(weights @ self.events) - np.log(weights @ (self.patients - self.events)))


class NeighbourImpute(Impute):
    """A missing number becomes the mean of the nearest prototypes that have it."""

    compared: IntegersField
    centres: FloatsField
    """(prototypes, compared columns)"""
    gives: FlagsField
    """The same shape: which values may fill a gap. A column with none takes `fill`."""
    neighbours: int = Field(ge=1)

    def apply(self, matrix: Floats) -> Floats:
        filled, points = super().apply(matrix), matrix[:, self.compared]
        distances, missing = squared_distances(points, self.centres), np.isnan(points)
        for place in np.flatnonzero(missing.any(axis=0) & self.gives.any(axis=0)):
            rows, donors = missing[:, place], self.gives[:, place]
            weights = nearness(distances[rows][:, donors], self.neighbours)
            filled[rows, self.compared[place]] = weights @ self.centres[donors, place] / weights.sum(axis=1)
        return filled
