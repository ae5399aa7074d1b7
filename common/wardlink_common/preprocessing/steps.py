"""Fitted preprocessing steps. Each maps a (rows, columns) matrix to another."""

import numpy as np

from wardlink_common.arrays import Floats, FloatsField, IntegersField, Singles
from wardlink_common.records import Record, Shared

_CELLS_AT_ONCE = 64_000
"""So that a block of rows stays in the processor's cache through all the steps."""


class Step(Record):
    def apply(self, matrix: Floats) -> Floats:
        raise NotImplementedError

    @property
    def width(self) -> int:
        """The number of columns that come out."""
        raise NotImplementedError


class Select(Step):
    columns: IntegersField

    def apply(self, matrix: Floats) -> Floats:
        return matrix[:, self.columns]

    @property
    def width(self) -> int:
        return len(self.columns)


class Impute(Step):
    fill: FloatsField

    def apply(self, matrix: Floats) -> Floats:
        return np.where(np.isnan(matrix), self.fill, matrix)

    @property
    def width(self) -> int:
        return len(self.fill)


class Bound(Step):
    magnitude: FloatsField

    def apply(self, matrix: Floats) -> Floats:
        return np.clip(matrix, -self.magnitude, self.magnitude)

    @property
    def width(self) -> int:
        return len(self.magnitude)


class Standardise(Step):
    """Clipping at `limit` bounds what one patient can add to any sum."""

    centre: FloatsField
    scale: FloatsField
    limit: float

    def apply(self, matrix: Floats) -> Floats:
        scaled = matrix - self.centre
        scaled /= self.scale
        return scaled.clip(-self.limit, self.limit, out=scaled)

    @property
    def width(self) -> int:
        return len(self.centre)


class Preprocessing(Shared):
    steps: tuple[Step, ...]

    def with_gaps(self) -> "Preprocessing":
        """Leaves missing values missing."""
        return Preprocessing(steps=tuple(step for step in self.steps if not isinstance(step, Impute)))

    def then(self, step: Step) -> "Preprocessing":
        return Preprocessing(steps=(*self.steps, step))

    def apply(self, terms: Floats) -> Floats:
        for step in self.steps:
            terms = step.apply(terms)
        return terms

    def design(self, terms: Floats) -> Singles:
        """The learners' input. Single precision halves the time and is far finer than the noise."""
        design, rows = np.empty((len(terms), self.width), np.float32), max(_CELLS_AT_ONCE // max(self.width, 1), 256)
        for first in range(0, len(terms), rows):
            design[first : first + rows] = self.apply(terms[first : first + rows])
        return design

    @property
    def width(self) -> int:
        return self.steps[-1].width
