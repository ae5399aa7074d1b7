"""A site's data as the questions name it: periods, splits, folds and subgroups."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from wardlink_client.cache import Cache
from wardlink_client.cohort import Cohort
from wardlink_client.folds import assign_folds
from wardlink_client.partition import in_subgroup, split_periods, take_rows
from wardlink_client.patients import Patients
from wardlink_client.randomness import Randomness
from wardlink_common.arrays import Floats, Integers
from wardlink_common.ensemble.model import Ensemble
from wardlink_common.errors import DataError
from wardlink_common.policy import FOLDS, Policy
from wardlink_common.questions.base import Rows
from wardlink_common.questions.testing import Trial
from wardlink_common.study import Study
from wardlink_common.subgroups import declared_subgroups


class Seat(NamedTuple):
    """What all the workspaces of one site in one study have in common."""

    name: str
    study: Study
    policy: Policy


class Workspace:
    """The patients that may be trained on. Those who are kept for testing lie in workspaces of their own."""

    def __init__(
        self, seat: Seat, cohort: Cohort, folds: Integers, randomness: Randomness, cache: Cache | None = None
    ) -> None:
        self.seat, (self.name, self.study, self.policy) = seat, seat
        self.cohort, self.folds, self.randomness, self.cache = cohort, folds, randomness, cache or Cache()
        self.everyone = Patients(cohort, np.arange(len(folds)), self.cache)
        self.held_out = [Patients(cohort, np.flatnonzero(folds == fold), self.cache) for fold in range(FOLDS)]
        self._training = [Patients(cohort, np.flatnonzero(folds != fold), self.cache) for fold in range(FOLDS)]
        self._test_period: Workspace | None = None

    @classmethod
    def open(
        cls, study: Study, cohort: Cohort, policy: Policy, randomness: Randomness, site: str, roster: tuple[str, ...]
    ) -> "Workspace":
        """The periods are parted first, since folds are dealt by outcome. An external site is tested whole."""
        temporal, later = study.validation.temporal, cohort
        if temporal and site in study.training_sites(roster):
            cohort, later = split_periods(cohort, temporal)
            if cohort.patients < policy.min_patients:
                raise DataError(
                    f"Site '{site}' has fewer than {policy.min_patients} patients whose '{temporal.date}' is before "
                    f"{temporal.test_from}. List it under validation.external, or choose a later 'test_from'."
                )
        folds = assign_folds(cohort, randomness, policy.min_patients, roster.index(site))
        workspace = cls(Seat(site, study, policy), cohort, folds, randomness)
        if later is not cohort:
            workspace._test_period = workspace._for_testing(later)
        return workspace

    def within(self, rows: Rows) -> "Workspace":
        """The workspace that holds these rows. An answer is given no other."""
        if rows.split is not None:
            split = rows.split
            training, test = self.cache.get((self, "split", split), lambda: self._split(split))
            return test if rows.period == "test" else training
        if rows.period == "test":
            return self._test_period or self._for_testing(take_rows(self.cohort, np.zeros(0, np.int64)))
        return self

    def _for_testing(self, cohort: Cohort) -> "Workspace":
        folds = np.zeros(len(cohort.ids), np.int64)
        return Workspace(self.seat, cohort, folds, self.randomness, self.cache)

    def _split(self, split: int) -> tuple["Workspace", "Workspace"]:
        """One block of a fresh deal is tested. A site with a single block only trains."""
        repeat, block = divmod(split, FOLDS)
        randomness = Randomness(self.randomness.key(f"repeat {repeat}"))
        first = int(self.folds[np.argmin(self.cohort.ids)])
        blocks = assign_folds(self.cohort, randomness, self.policy.min_patients, first)
        tested = (blocks == block) & (blocks != block).any()
        cohort = take_rows(self.cohort, np.flatnonzero(~tested))
        folds = assign_folds(cohort, Randomness(randomness.key(f"block {block}")), self.policy.min_patients, first)
        training = Workspace(self.seat, cohort, folds, randomness, self.cache)
        return training, self._for_testing(take_rows(self.cohort, np.flatnonzero(tested)))

    @cached_property
    def enough_events(self) -> bool:
        """Whether unperturbed results may cover these patients."""
        patients, with_event = self.cohort.patients, len(set(self.everyone.patient[self.cohort.event]))
        fewer = min(with_event, patients - with_event)
        return patients >= self.policy.min_patients and (
            self.study.segmenter is not None or fewer >= self.policy.min_events
        )

    def patients(self, rows: Rows) -> Patients:
        whole = self.everyone if rows.fold is None else (self.held_out if rows.held_out else self._training)[rows.fold]
        if rows.subgroup is None:
            return whole
        column, label = rows.subgroup

        def narrow() -> Patients:
            inside = in_subgroup(self.cohort, column, declared_subgroups(self.study)[column], label)
            return Patients(self.cohort, whole.index[inside[whole.index]], self.cache)

        return self.cache.get((whole, "subgroup", column, label), narrow)

    def out_of_fold(self, ensemble: Ensemble) -> Floats:
        """(learners, rows) rank-probit scores, each from the models that did not see that row."""

        def compute() -> Floats:
            scores = np.empty((len(ensemble.members), len(self.everyone)))
            for fold, patients in enumerate(self.held_out):
                scores[:, patients.index] = ensemble.fold_scores(fold, patients.scores)
            return scores

        return self.cache.get((self, "out of fold", *(member.digest for member in ensemble.members)), compute)

    def tested_scores(self, trial: Trial) -> Floats:
        """(models, rows) for the model that this site tests: its learners' scores, then the ensemble's."""
        contender = trial.by_site[self.name]
        ensemble = contender.ensemble

        def compute() -> Floats:
            scores = self.out_of_fold(ensemble) if contender.out_of_fold else ensemble.learner_scores(self.cohort.terms)
            return np.vstack([scores, ensemble.weights @ scores])

        if not len(self.everyone):
            return np.zeros((len(contender.names), 0))
        return self.cache.get((self, "tested", ensemble.digest, contender.out_of_fold), compute)
