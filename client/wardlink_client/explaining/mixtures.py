"""Scores of patients who have some features from one row and the others from another."""

from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.ensemble.model import Ensemble
from wardlink_common.model_file import Model
from wardlink_common.preprocessing.sources import used_features
from wardlink_common.terms import study_terms

MOST_PARTS = 100
CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Parts:
    """What an explanation gives credit to: the features that a model uses."""

    ensemble: Ensemble
    names: list[str]
    of_term: Integers
    """Each term's part. A term that the model ignores counts with the first."""

    @classmethod
    def of(cls, model: Model) -> "Parts":
        """Of too many features, those from images count by group; then the last ones count together."""
        terms, ensemble = study_terms(model.study), model.fitted.ensemble
        features = used_features(ensemble, terms)
        names: dict[str, int] = {}
        of_term = np.zeros(len(terms), np.int64)
        for name, own in features.items():
            if len(features) > MOST_PARTS and terms[own[0]].group != "clinical":
                name = f"{terms[own[0]].group} features"
            if name not in names and len(names) >= MOST_PARTS:
                name = "other features"
            of_term[own] = names.setdefault(name, len(names))
        return cls(ensemble, list(names) or [terms[0].feature], of_term)

    def batch_size(self, mixtures_each: int) -> int:
        """How many patients' mixtures to score at once."""
        return max(CELLS_AT_ONCE // len(self.of_term) // mixtures_each, 1)

    def scores(self, kept: Flags, own: Floats, others: Floats) -> Floats:
        """(patients, mixtures). `kept` is (mixtures, parts), and `others` is one row, or one for each mixture."""
        mixed = np.where(kept[:, self.of_term], own[:, None, :], others)
        scores = self.ensemble.weights @ self.ensemble.learner_scores(mixed.reshape(-1, len(self.of_term)))
        return scores.reshape(len(own), len(kept))
