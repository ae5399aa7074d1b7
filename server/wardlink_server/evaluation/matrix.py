"""Train here, test there: each site's own model at every site, and against the federated model."""

from typing import Any

from wardlink_common.ensemble.model import Ensemble
from wardlink_common.federation import Federation
from wardlink_common.questions.base import Rows
from wardlink_common.questions.testing import Contender, Discrimination, Trial
from wardlink_server.evaluation.discrimination import Comparison, Ranked, overall, own_results
from wardlink_server.evaluation.jobs import by_name
from wardlink_server.local_models import Local

MOST_SITES = 10


def matrix_sites(federation: Federation, sites: tuple[str, ...], events: dict[str, int | None]) -> tuple[str, ...]:
    """Those with the most events. The work grows with the square of their number."""
    chosen = sorted((site for site in sites if events[site]), key=lambda site: -(events[site] or 0))[:MOST_SITES]
    wanted = federation.study.validation.cross_site and len(sites) > 1
    return tuple(site for site in sites if site in chosen) if wanted else ()


async def cross_test(federation: Federation, local: dict[str, Local], federated: Ensemble) -> dict[str, Any] | None:
    """At its own site a model is scored out of fold, as the federated one is, on the same folds."""
    if not local:
        return None
    sites = tuple(local)
    trial = Trial.of(sites, Contender(ensemble=federated, out_of_fold=True))

    async def test(home: str) -> dict[str, Ranked]:
        rival = Trial(
            by_site={site: Contender(ensemble=local[home].ensemble, out_of_fold=site == home) for site in sites}
        )
        results = await own_results(federation, Discrimination(rows=Rows(sites=sites), trial=trial, rival=rival))
        return {result.sites[0]: result for result in results}

    found = await by_name(federation, {home: test(home) for home in sites})
    at_home = {home: row[home] for home, row in found.items() if home in row}
    together = overall(list(at_home.values()))
    return {
        "matrix": {
            home: {site: row[site].concordance[0].row() if site in row else None for site in sites}
            for home, row in found.items()
        },
        "against_federated": {site: Comparison.of(result).row() for site, result in at_home.items()},
        "overall": Comparison.of(together).row() if together else None,
        "bytes": {site: model.size for site, model in local.items()},
    }
