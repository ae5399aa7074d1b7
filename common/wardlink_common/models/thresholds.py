"""Turns numbers into flags."""

import numpy as np

from wardlink_common.arrays import Floats, FloatsField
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
