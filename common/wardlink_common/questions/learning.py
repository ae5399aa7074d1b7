"""Questions for prototypes, the choice of features, and the bedside score."""

from typing import ClassVar, Self

from pydantic import Field, model_validator

from wardlink_common.arrays import FloatsField
from wardlink_common.models.base import FoldModel
from wardlink_common.preprocessing.steps import Preprocessing
from wardlink_common.questions.base import Layout, Question, Release, noisy_sums
from wardlink_common.questions.fitting import FoldCandidates
from wardlink_common.study import Study

REACH = 3.0
"""Standardised values are clipped here and divided by it, so that a patient adds 1 at most to a sum."""
MOST_CELLS = 32


class ClusterSums(Question):
    """Per cluster of patients: their number and events, and per column how many are measured and their clipped sum."""

    release: ClassVar = Release.PERTURBED
    preprocessing: Preprocessing
    centres: FloatsField
    """(clusters, columns). A patient belongs to the nearest."""

    def layout(self) -> Layout:
        return noisy_sums(len(self.centres), 2, self.preprocessing.width + 1)

    def allowed_in(self, study: Study) -> bool:
        return "knn" in (study.learners.use or ()) or study.learners.impute == "neighbours"


class OutcomeHistogram(Question):
    """Per standardised column, counts of measured patients in at most 32 cells: event-free, with the event, lost."""

    release: ClassVar = Release.PERTURBED
    preprocessing: Preprocessing
    edges: FloatsField
    """Between the cells."""

    @model_validator(mode="after")
    def _check_cells(self) -> Self:
        if self.edges.ndim != 1 or len(self.edges) >= MOST_CELLS:
            raise ValueError(f"a column may have at most {MOST_CELLS} cells")
        return self

    def layout(self) -> Layout:
        return noisy_sums(3, self.preprocessing.width, len(self.edges) + 1)

    def allowed_in(self, study: Study) -> bool:
        return study.learners.select is not None or study.learners.impute == "median"


class ColumnProducts(Question):
    """Sums of products of each two clipped, standardised columns. No outcome enters."""

    release: ClassVar = Release.PERTURBED
    preprocessing: Preprocessing

    def layout(self) -> Layout:
        size = self.preprocessing.width + 1
        return noisy_sums(size * (size + 1) // 2)

    def allowed_in(self, study: Study) -> bool:
        return study.learners.select is not None and study.learners.select.vif is not None


class ValidationConcordance(Question):
    """A weight of about the site's events, and that weight x (C - 1/2) of each candidate's out-of-fold scores."""

    release: ClassVar = Release.PERTURBED
    candidates: FoldCandidates

    def layout(self) -> Layout:
        return noisy_sums(len(self.candidates) + 1)

    def allowed_in(self, study: Study) -> bool:
        return study.learners.select is not None and study.learners.select.forest is not None


class PointsTable(Question):
    """Counts of patients without and with the event, by their total on the bedside score."""

    release: ClassVar = Release.PERTURBED
    tests: ClassVar = True
    total: FoldModel
    highest: int = Field(ge=0, le=127)

    def layout(self) -> Layout:
        return noisy_sums(2, self.highest + 1)

    def allowed_in(self, study: Study) -> bool:
        return "bedside" in (study.learners.use or ())
