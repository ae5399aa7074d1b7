"""Questions about the features alone, for preprocessing."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from wardlink_common.arrays import FloatsField, IntegersField
from wardlink_common.preprocessing.steps import Preprocessing
from wardlink_common.questions.base import Layout, Question, Release, noisy_sums

HISTOGRAM_EDGES = np.sinh(np.linspace(-1, 1, 33) * np.arcsinh(4))
"""From -4 to 4, and finer near the mean."""


class Census(Question):
    """Per term, counts of patients: measured, equal to 1, neither 0 nor 1, unlike their site's commonest."""

    release: ClassVar = Release.EXACT
    terms: int = Field(ge=1)

    def layout(self) -> Layout:
        return Layout((4, self.terms), bits=32, step=1.0)


class Magnitudes(Question):
    """Per term that enough patients hold: the count, sum and sum of squares of log2 |x|, for x other than 0."""

    release: ClassVar = Release.EXACT
    columns: IntegersField

    def layout(self) -> Layout:
        return Layout((3, len(self.columns)), step=2.0**-16)


class Moments(Question):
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


class Histogram(Question):
    """Per standardised column, counts of patients in 32 fixed cells."""

    release: ClassVar = Release.PERTURBED
    preprocessing: Preprocessing
    columns: IntegersField

    def layout(self) -> Layout:
        return noisy_sums(len(self.columns), len(HISTOGRAM_EDGES) - 1)


class FlagOverlap(Question):
    """Counts of patients who hold each pair of 0/1 terms."""

    release: ClassVar = Release.PERTURBED
    preprocessing: Preprocessing

    def layout(self) -> Layout:
        size = self.preprocessing.width + 1
        return noisy_sums(size * (size + 1) // 2)
