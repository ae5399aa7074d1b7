"""A site's data as the questions name it: rows, designs and scores."""

from functools import partial

import numpy as np

from wardlink_client.cache import Cache
from wardlink_client.cohort import Cohort
from wardlink_client.randomness import Randomness
from wardlink_common.arrays import Bytes, Floats, Integers, Singles
from wardlink_common.ensemble.model import Ensemble
from wardlink_common.models.base import FoldModel, Scorer, Sum
from wardlink_common.models.trees import Bins, Trees
from wardlink_common.outcomes import Outcomes
from wardlink_common.policy import FOLDS
from wardlink_common.preprocessing.steps import Preprocessing
from wardlink_common.questions.base import Rows
from wardlink_common.study import Study


class Patients:
    """The rows of one site that a `Rows` names."""

    def __init__(self, cohort: Cohort, index: Integers, cache: Cache) -> None:
        self._cohort, self._cache = cohort, cache
        self.index = index
        self.outcomes: Outcomes = cohort.outcomes.take(index)

    def __len__(self) -> int:
        return len(self.index)

    @property
    def terms(self) -> Floats:
        return self._cohort.terms[self.index]

    def design(self, preprocessing: Preprocessing) -> Singles:
        return self._cache.get((self, preprocessing.digest), lambda: preprocessing.design(self.terms))

    def binned(self, preprocessing: Preprocessing, bins: Bins) -> Bytes:
        key = (self, preprocessing.digest, bins.digest)
        return self._cache.get(key, lambda: bins.apply(self.design(preprocessing)))

    def scores(self, model: FoldModel) -> Floats:
        return self._scores(model.preprocessing, model.scorer)

    def _scores(self, preprocessing: Preprocessing, scorer: Scorer) -> Floats:
        def compute() -> Floats:
            if isinstance(scorer, Sum):  # part by part, so that a boosting step costs only its new trees
                return scorer.add_up(len(self), partial(self._scores, preprocessing))
            if isinstance(scorer, Trees):
                return scorer.binned_scores(self.binned(preprocessing, scorer.bins))
            return scorer.scores(self.design(preprocessing))

        return self._cache.get((self, preprocessing.digest, scorer.digest), compute)


class Workspace:
    def __init__(self, study: Study, cohort: Cohort, folds: Integers, randomness: Randomness) -> None:
        self.study, self.cohort, self.randomness = study, cohort, randomness
        self.cache = Cache()
        self.everyone = Patients(cohort, np.arange(len(folds)), self.cache)
        self.held_out = [Patients(cohort, np.flatnonzero(folds == fold), self.cache) for fold in range(FOLDS)]
        self._training = [Patients(cohort, np.flatnonzero(folds != fold), self.cache) for fold in range(FOLDS)]

    def patients(self, rows: Rows) -> Patients:
        if rows.fold is None:
            return self.everyone
        return (self.held_out if rows.held_out else self._training)[rows.fold]

    def out_of_fold(self, ensemble: Ensemble) -> Floats:
        """(learners, rows) rank-probit scores, each from the models that did not see that row."""

        def compute() -> Floats:
            scores = np.empty((len(ensemble.members), len(self.everyone)))
            for fold, patients in enumerate(self.held_out):
                scores[:, patients.index] = ensemble.fold_scores(fold, patients.scores)
            return scores

        return self.cache.get(("out of fold", *(member.digest for member in ensemble.members)), compute)
