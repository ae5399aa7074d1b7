"""Questions that explain the ensemble. Each patient is scored by the fold's models that never saw them."""

from typing import ClassVar

from pydantic import Field

from wardlink_common.arrays import FloatsField, IntegersField
from wardlink_common.ensemble.model import Ensemble, RiskCurve
from wardlink_common.questions.base import Layout, Question, Release, noisy_sums
from wardlink_common.records import Record
from wardlink_common.study import Study

LARGEST_CHANGE = 2.0
"""A change in one patient's score is clipped here, and counted as a share of it."""


class Explaining(Question):
    release: ClassVar = Release.PERTURBED
    ensemble: Ensemble

    def allowed_in(self, study: Study) -> bool:
        return study.report.explain


class ScoreLinks(Explaining):
    """Per term, the sum of products of its clipped value and the clipped score, to shortlist a wide study's terms."""

    columns: IntegersField
    centre: FloatsField
    reach: FloatsField

    def layout(self) -> Layout:
        return noisy_sums(len(self.columns))


class Shuffled(Explaining):
    """Per feature that is secretly shuffled among a site's patients: events x the fall in C, and the scores' change.

    Each of the two rows starts with what it is to be divided by: the events, and the patients.
    """

    sets: tuple[IntegersField, ...] = Field(min_length=1, max_length=100)
    """The terms that are shuffled together."""

    def layout(self) -> Layout:
        return noisy_sums(2, 1 + len(self.sets))


class Imposed(Record):
    """Values that some terms are given, for every patient."""

    columns: IntegersField
    values: FloatsField


class ImposedRisk(Explaining):
    """The number of patients in a secret sample, and their summed risk with one feature set to each of some values."""

    curve: RiskCurve
    settings: tuple[Imposed, ...] = Field(min_length=1, max_length=200)
    share: float = Field(gt=0, le=1)

    def layout(self) -> Layout:
        return noisy_sums(1 + len(self.settings))
