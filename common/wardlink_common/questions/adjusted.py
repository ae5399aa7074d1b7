"""Questions that check the adjusted model."""

from typing import ClassVar

import numpy as np

from wardlink_common.arrays import Floats, FloatsField, IntegersField
from wardlink_common.preprocessing.steps import Preprocessing, Step
from wardlink_common.questions.base import Layout, Question, Release, noisy_sums
from wardlink_common.questions.fitting import Information
from wardlink_common.study import Study


class WithProducts(Step):
    """Appends the products of pairs of columns."""

    columns: int
    pairs: IntegersField

    def apply(self, matrix: Floats) -> Floats:
        return np.hstack([matrix, matrix[:, self.pairs].prod(axis=2)])

    @property
    def width(self) -> int:
        return self.columns + len(self.pairs)


class PatientCount(Question):
    """The numbers of patients with the event and without it, however many rows each has."""

    release: ClassVar = Release.PERTURBED
    weighs_patients: ClassVar = True

    def layout(self) -> Layout:
        return noisy_sums(2)


class ProductHolders(Question):
    """Per declared interaction, about how many patients its product rests on."""

    release: ClassVar = Release.PERTURBED
    weighs_patients: ClassVar = True
    preprocessing: Preprocessing
    pairs: IntegersField
    """(products, 2) columns"""

    def layout(self) -> Layout:
        return noisy_sums(len(self.pairs))

    def allowed_in(self, study: Study) -> bool:
        return bool(study.report.interactions)


class HazardTrend(Information):
    """The adjusted Cox model's clipped residuals, summed plainly and weighted by the number of each event's period.

    With g that number, scaled to lie within 1/2 of zero: the events and their sums of 2g and 4g^2; per term, the sum
    of Schoenfeld's residuals; and that of g times them. Exact sums would single out the only event of a period.
    """

    release: ClassVar = Release.PERTURBED

    def layout(self) -> Layout:
        return noisy_sums(3 + 2 * self.preprocessing.width)

    def allowed_in(self, study: Study) -> bool:
        return study.outcome.kind == "survival"


class ClusterVariance(Information):
    """Per coefficient of the adjusted model, the sum over patients of the square of their influence on it.

    Not the usual matrix of squared scores, whose row for a flag is the row of its one holder with the event.
    """

    influence: FloatsField
    """(coefficients, coefficients): from a patient's score vector to their influence, in standard errors."""

    def layout(self) -> Layout:
        return Layout((len(self.coefficients),))

    def allowed_in(self, study: Study) -> bool:
        return super().allowed_in(study) and study.rows_per_patient > 1
