"""A site's usable patients for one study."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from wardlink_client.tables.features import read_terms
from wardlink_client.tables.outcome import read_outcome
from wardlink_client.tables.reading import Table, is_missing
from wardlink_common.arrays import Floats
from wardlink_common.errors import DataError
from wardlink_common.outcomes import Outcomes
from wardlink_common.policy import Policy
from wardlink_common.study import Study


@dataclass(frozen=True)
class Cohort:
    """Rows are in order of time, events first at equal times, then of id: the table's own order has no effect."""

    ids: tuple[str, ...]
    """Each row's patient."""
    terms: Floats
    outcomes: Outcomes
    tallies: dict[str, int]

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
    outcomes = Outcomes(time[order], event[order], study.outcome.end)
    return Cohort(tuple(names[order].tolist()), terms[order], outcomes, dict(tallies))
