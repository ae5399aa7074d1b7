"""Some of a site's rows, with their outcomes and scores."""

from collections.abc import Callable, Hashable
from functools import cached_property

import numpy as np

from wardlink_client.cache import Cache
from wardlink_client.cohort import Cohort
from wardlink_common.arrays import Floats, Integers
from wardlink_common.models.scoring import Scoring, Value
from wardlink_common.outcomes import Outcomes


class Patients(Scoring):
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

    @cached_property
    def patient(self) -> Integers:
        """Each row's patient, numbered from zero."""
        return np.unique(np.array(self._cohort.ids, str)[self.index], return_inverse=True)[1]

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        return self._cache.get((self, key), compute)
