"""Tests the ensemble at sites that had no part in its training."""

from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Integers
from wardlink_common.ensemble.model import Ensemble
from wardlink_common.ensemble.training import train_ensemble
from wardlink_common.federation import Federation
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows
from wardlink_common.questions.scores import Concordance, PooledConcordance

MOST_SINGLE_SITES = 10
GROUPS = 5
FEWEST_POOLED_EVENTS = 10


@dataclass(frozen=True)
class Tested:
    """One site's result; or an approximate one for several sites that are each too small to give their own."""

    sites: tuple[str, ...]
    events: float
    concordance: dict[str, float]


def left_out_groups(sizes: dict[str, int]) -> list[tuple[str, ...]]:
    """Each site alone; or, beyond ten sites, five groups of about equal size."""
    if len(sizes) <= MOST_SINGLE_SITES:
        return [(site,) for site in sizes] if len(sizes) > 1 else []
    groups: list[list[str]] = [[] for _ in range(GROUPS)]
    for site in sorted(sizes, key=lambda name: -sizes[name]):
        min(groups, key=lambda group: sum(sizes[member] for member in group)).append(site)
    return [tuple(sorted(group)) for group in groups]


async def leave_sites_out(
    federation: Federation, sites: tuple[str, ...], survey: Survey, terms: Integers
) -> list[Tested]:
    """Preprocessing, tuning and weights are all fitted again without the left-out sites."""

    async def without(left_out: tuple[str, ...]) -> list[Tested]:
        trained = await train_ensemble(federation, tuple(site for site in sites if site not in left_out), survey, terms)
        return await evaluate_at(federation, left_out, trained.ensemble)

    groups = left_out_groups({site: federation.sizes[site] for site in sites})
    return [tested for results in await federation.gather(map(without, groups)) for tested in results]


async def evaluate_at(federation: Federation, sites: tuple[str, ...], ensemble: Ensemble) -> list[Tested]:
    """Sites that give no result are absent from the list."""
    models = (*ensemble.names, "ensemble")
    own = await federation.each(Concordance(rows=Rows(sites=sites), ensemble=ensemble))
    results = [
        Tested((site,), events, dict(zip(models, found, strict=True)))
        for site, (events, *found) in own.items()
        if events
    ]
    small = tuple(site for site in sites if not own[site][0])
    if len(small) > 1:
        events, *excess = await federation.total(PooledConcordance(rows=Rows(sites=small), ensemble=ensemble))
        if events >= FEWEST_POOLED_EVENTS:
            found = np.clip(0.5 + np.array(excess) / events, 0, 1).tolist()
            results.append(Tested(small, round(events), dict(zip(models, found, strict=True))))
    return results
