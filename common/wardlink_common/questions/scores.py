"""Questions about fitted models' scores: for the ensemble's weights and its absolute risk."""

from typing import ClassVar

from wardlink_common.arrays import FloatsField
from wardlink_common.ensemble.model import Ensemble, RiskCurve
from wardlink_common.models.base import FoldModel
from wardlink_common.questions.base import Layout, Question, Release, noisy_sums
from wardlink_common.records import Record

SCORE_REACH = 8.0


class ScoreMoments(Question):
    """The count, sum and sum of absolute values of one model's clipped scores."""

    release: ClassVar = Release.PERTURBED
    model: FoldModel
    reach: float = SCORE_REACH

    def layout(self) -> Layout:
        return noisy_sums(3)


class ScoreHistogram(Question):
    """Counts of patients by band of one learner's out-of-fold score."""

    release: ClassVar = Release.PERTURBED
    folds: tuple[FoldModel, ...]
    edges: FloatsField

    def layout(self) -> Layout:
        return noisy_sums(len(self.edges) + 1)


class TrueScore(Record):
    """The probit of a place in the pooled distribution of event times, by interpolation."""

    times: FloatsField
    scores: FloatsField
    event_free: float


class IpcwSums(Question):
    """Censoring-weighted sums of products of the learners' out-of-fold scores and the true score.

    With v = (1, the learners' scores, the true score): the sum of w v v', then the sum of w squared and
    the number of events by the horizon.
    """

    release: ClassVar = Release.GUARDED
    ensemble: Ensemble
    truth: TrueScore
    censoring: FoldModel | None

    def layout(self) -> Layout:
        return Layout(((len(self.ensemble.members) + 2) ** 2 + 2,), step=2.0**-24)


class RiskSums(Question):
    """The gradient and information of the curve from the ensemble's out-of-fold score to absolute risk."""

    release: ClassVar = Release.PERTURBED
    ensemble: Ensemble
    curve: RiskCurve

    def layout(self) -> Layout:
        size = len(self.curve.parameters)
        return noisy_sums(size + 1, size)

    def measures(self) -> str:
        # Not the curve's parameters: the noise stays fixed across Newton's steps.
        return f"risk {self.rows.digest} {self.ensemble.digest} {self.curve.edges.tolist()}"
