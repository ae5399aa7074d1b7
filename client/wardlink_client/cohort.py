"""A site's usable patients for one study."""

from collections import Counter

import numpy as np
from pydantic import Field

from wardlink_client.tables.features import read_extras, read_terms
from wardlink_client.tables.outcome import read_outcome
from wardlink_client.tables.reading import Table, is_missing
from wardlink_common.arrays import FlagsField, FloatsField
from wardlink_common.errors import DataError
from wardlink_common.outcomes import Outcomes
from wardlink_common.policy import Policy
from wardlink_common.records import Record
from wardlink_common.study import Study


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


def read_cohort(table: Table, study: Study, policy: Policy) -> Cohort:
    tallies: Counter[str] = Counter()
    ids = table.text(study.id)
    table.refuse(study.id, is_missing(ids), "every row needs an id.")
    table.refuse(study.id, ids.duplicated(keep=False).to_numpy(), "an id appears more than once.")
    time, event = read_outcome(table, study.outcome)
    terms = read_terms(table, study, tallies)
    usable = np.flatnonzero(~np.isnan(time))
    if len(usable) < len(time):
        tallies["left out: outcome missing"] = len(time) - len(usable)
    if len(usable) < policy.min_patients:
        raise DataError(
            f"{table.label} is too small: {len(usable)} patients have an outcome in column '{study.outcome.event}', "
            f"and a site needs at least {policy.min_patients}. Leave it out, or merge it with another site."
        )
    names = ids.to_numpy(str)
    order = usable[np.lexsort((names[usable], ~event[usable], time[usable]))]
    numbers, texts = read_extras(table, study)
    return Cohort(
        ids=tuple(names[order].tolist()),
        terms=terms[order],
        time=time[order],
        event=event[order],
        horizon=study.outcome.end,
        tallies=dict(tallies),
        numbers={name: values[order] for name, values in numbers.items()},
        texts={name: tuple(values[row] for row in order) for name, values in texts.items()},
    )
