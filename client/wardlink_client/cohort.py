"""A site's usable patients for one study."""

from functools import cached_property

import numpy as np
from pydantic import Field

from wardlink_common.arrays import FlagsField, Floats, FloatsField
from wardlink_common.outcomes import Outcomes
from wardlink_common.records import Record


class Cohort(Record):
    """Rows are in order of time, events first at equal times, then of id: the table's own order has no effect."""

    ids: tuple[str, ...]
    """Each row's patient."""
    terms: FloatsField
    time: FloatsField
    event: FlagsField
    horizon: float
    tallies: dict[str, int]
    numbers: dict[str, FloatsField] = Field(default_factory=dict)
    """The study's extra columns of numbers and dates (days since 1970); NaN where missing."""
    texts: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Its extra columns of text; empty where missing."""

    @property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.time, self.event, self.horizon)

    @property
    def patients(self) -> int:
        return len(set(self.ids))

    @cached_property
    def row_weights(self) -> Floats:
        """Each patient's add up to one."""
        _, patient, rows = np.unique(self.ids, return_inverse=True, return_counts=True)
        return np.asarray(1 / rows[patient])
