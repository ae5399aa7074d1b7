"""Models' scores for one set of patients. Designs, bins and parts that the models share are worked out once."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar, cast

from wardlink_common.arrays import Bytes, Floats, Singles
from wardlink_common.models.base import FoldModel, Scorer, Sum
from wardlink_common.models.trees import Bins, Trees
from wardlink_common.preprocessing.steps import Preprocessing

Value = TypeVar("Value")


class Scoring:
    @property
    def terms(self) -> Floats:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self.terms)

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        raise NotImplementedError

    def design(self, preprocessing: Preprocessing) -> Singles:
        return self.remember(preprocessing.digest, lambda: preprocessing.design(self.terms))

    def binned(self, preprocessing: Preprocessing, bins: Bins) -> Bytes:
        return self.remember((preprocessing.digest, bins.digest), lambda: bins.apply(self.design(preprocessing)))

    def scores(self, model: FoldModel) -> Floats:
        return self.scores_after(model.preprocessing, model.scorer)

    def scores_after(self, preprocessing: Preprocessing, scorer: Scorer) -> Floats:
        def compute() -> Floats:
            if type(scorer) is Sum:  # part by part, so that a boosting step costs only its new trees
                return scorer.add_up(len(self), partial(self.scores_after, preprocessing))
            if type(scorer) is Trees:
                return scorer.binned_scores(self.binned(preprocessing, scorer.bins))
            return scorer.scores(self.design(preprocessing))

        return self.remember((preprocessing.digest, scorer.digest), compute)


class Batch(Scoring):
    """Patients who are scored once, and then forgotten."""

    def __init__(self, terms: Floats) -> None:
        self._terms = terms
        self._known: dict[Hashable, Any] = {}

    @property
    def terms(self) -> Floats:
        return self._terms

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self._known:
            self._known[key] = compute()
        return cast(Value, self._known[key])
