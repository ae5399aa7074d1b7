"""A score of whole points, and the step that turns numbers into its flags."""

import numpy as np

from wardlink_common.arrays import Floats, FloatsField, Singles
from wardlink_common.models.base import Scorer
from wardlink_common.preprocessing.steps import Step


class AtLeast(Step):
    """1 where a value is at or above its column's cut. A missing value gives `missing`."""

    cuts: FloatsField
    missing: FloatsField

    def apply(self, matrix: Floats) -> Floats:
        return np.where(np.isnan(matrix), self.missing, matrix >= self.cuts)

    @property
    def width(self) -> int:
        return len(self.cuts)


class Points(Scorer):
    """The total is added up exactly, so that patients with one total tie, as they do on the card."""

    per_flag: FloatsField
    per_point: float
    constant: float

    def scores(self, design: Singles) -> Floats:
        return np.asarray(self.constant + self.per_point * ((design > 0) @ self.per_flag))  # flags are centred
