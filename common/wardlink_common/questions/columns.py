"""Questions about the features alone, for preprocessing."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from wardlink_common.arrays import FloatsField, IntegersField
from wardlink_common.preprocessing.steps import Preprocessing
from wardlink_common.questions.base import Layout, Question, Release, noisy_sums

HISTOGRAM_EDGES = np.sinh(np.linspace(-1, 1, 33) * np.arcsinh(4))
"""From -4 to 4, and finer near the mean."""
DOUBLINGS = 8


class ColumnQuestion(Question):
    """Each row counts as one over the number of its patient's rows, so no count exceeds the patients behind it."""

    weighs_patients: ClassVar = True


class Census(ColumnQuestion):
    """Per term, counts of patients: measured, equal to 1, neither 0 nor 1, unlike their site's commonest."""

    release: ClassVar = Release.EXACT
    terms: int = Field(ge=1)

    def layout(self) -> Layout:
        return Layout((4, self.terms), step=2.0**-16)


class Magnitudes(ColumnQuestion):
    """Per term that enough patients hold: the count, sum and sum of squares of log2 |x|, for x other than 0."""

    release: ClassVar = Release.EXACT
    columns: IntegersField

    def layout(self) -> Layout:
        return Layout((3, len(self.columns)), step=2.0**-16)


class Moments(ColumnQuestion):
    """Per term that enough patients hold: the count, sum and sum of squares of its values, and how many are clipped.

    The values are u = clip((x - centre) / reach, -1, 1).
    """

    release: ClassVar = Release.EXACT
    columns: IntegersField
    centre: FloatsField
    reach: FloatsField

    def layout(self) -> Layout:
        return Layout((4, len(self.columns)), step=2.0**-40)


class FoldMoments(Moments):
    """Per term: clipped moments, and counts of patients above the centre and unlike their site's commonest."""

    release: ClassVar = Release.PERTURBED

    def layout(self) -> Layout:
        return noisy_sums(5, len(self.columns))


class ScaleProfile(ColumnQuestion):
    """Per term, to find a site with another unit: the count and clipped log sum of positive values, and two counts.

    The sum is of clip(log2(x / centre) / DOUBLINGS, -1, 1). The counts are of patients above the centre, and of
    those unlike their site's commonest.
    """

    release: ClassVar = Release.PERTURBED
    tests: ClassVar = True
    columns: IntegersField
    centre: FloatsField

    def layout(self) -> Layout:
        return noisy_sums(4, len(self.columns))


class Histogram(ColumnQuestion):
    """Per standardised column, counts of patients in 32 fixed cells."""

    release: ClassVar = Release.PERTURBED
    preprocessing: Preprocessing
    columns: IntegersField

    def layout(self) -> Layout:
        return noisy_sums(len(self.columns), len(HISTOGRAM_EDGES) - 1)


class FlagOverlap(ColumnQuestion):
    """Counts of patients who hold each pair of 0/1 terms."""

    release: ClassVar = Release.PERTURBED
    preprocessing: Preprocessing

    def layout(self) -> Layout:
        size = self.preprocessing.width + 1
        return noisy_sums(size * (size + 1) // 2)
