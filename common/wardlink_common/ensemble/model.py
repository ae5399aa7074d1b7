"""The fitted ensemble, from a patient's terms to a score and an absolute risk."""

from collections.abc import Callable

import numpy as np

from wardlink_common.arrays import Floats, FloatsField
from wardlink_common.cores import side_by_side, usable_cores
from wardlink_common.losses.binary import expit
from wardlink_common.models.base import FoldModel
from wardlink_common.models.scoring import Batch
from wardlink_common.records import Record, Shared

ScoresOf = Callable[[FoldModel], Floats]
ROWS_AT_ONCE = 4_000
"""Many more would fall out of the processor's cache."""


class RankProbit(Record):
    """The probit of a score's place in the pooled distribution: linear between knots, and beyond them."""

    knots: FloatsField
    probits: FloatsField

    def apply(self, scores: Floats) -> Floats:
        slope = (self.probits[-1] - self.probits[0]) / (self.knots[-1] - self.knots[0])
        beyond = scores - np.clip(scores, self.knots[0], self.knots[-1])
        return np.asarray(np.interp(scores, self.knots, self.probits) + slope * beyond)


class Member(Shared):
    """One learner: its model from each fold, at the tuned setting."""

    name: str
    setting: str
    folds: tuple[FoldModel, ...]
    rank_probit: RankProbit
    refit: FoldModel | None = None
    """For a learner that must be one model: its fit to all the training patients."""

    @property
    def models(self) -> tuple[FoldModel, ...]:
        """Those whose mean scores a new patient."""
        return self.folds if self.refit is None else (self.refit,)

    def mean_score(self, scores_of: ScoresOf) -> Floats:
        return self.rank_probit.apply(np.mean([scores_of(model) for model in self.models], axis=0))


class Ensemble(Shared):
    members: tuple[Member, ...]
    weights: FloatsField

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(member.name for member in self.members)

    def fold_scores(self, fold: int, scores_of: ScoresOf) -> Floats:
        """(learners, patients) rank-probit scores from one fold's models."""
        return np.stack([member.rank_probit.apply(scores_of(member.folds[fold])) for member in self.members])

    def learner_scores(self, terms: Floats) -> Floats:
        """(learners, patients) for new patients. Averaging the folds' models also averages their noise."""
        batches = np.array_split(terms, len(terms) // ROWS_AT_ONCE + 1)
        return np.hstack(side_by_side(self._batch_scores, batches, usable_cores()))

    def _batch_scores(self, terms: Floats) -> Floats:
        batch = Batch(terms)
        return np.stack([member.mean_score(batch.scores) for member in self.members])


class RiskCurve(Record):
    """From the ensemble's score to the probability of the event by the horizon.

    The predictor is linear in the score, with one slope below 0.5 and another above it. A survival study
    adds a constant log hazard for each period between `edges`. A binary one has no edges, and one log odds.
    """

    edges: FloatsField
    parameters: FloatsField
    """The baseline's values, then the two slopes."""

    @staticmethod
    def basis(scores: Floats) -> Floats:
        bend = 0.5
        return np.column_stack([np.minimum(scores, bend), np.maximum(scores - bend, 0)])

    def predictor(self, scores: Floats) -> Floats:
        """(patients, periods)"""
        return np.asarray(self.parameters[:-2] + (self.basis(scores) @ self.parameters[-2:])[:, None])

    def risk(self, scores: Floats) -> Floats:
        if not len(self.edges):
            return expit(self.predictor(scores)[:, 0])
        return np.asarray(-np.expm1(-np.exp(self.predictor(scores)) @ np.diff(self.edges)))
