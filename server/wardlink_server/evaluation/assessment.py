"""Everything that is asked of one trial, in two rounds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.federation import Federation
from wardlink_common.questions.base import Rows
from wardlink_common.questions.testing import ENSEMBLE, Trial
from wardlink_server.evaluation.breakdown import break_down
from wardlink_server.evaluation.discrimination import Ranked, rank_patients
from wardlink_server.evaluation.jobs import by_name
from wardlink_server.evaluation.pooled import Pooled, glance_at, pool_risks
from wardlink_server.evaluation.site_measures import SiteMeasures, measure_sites
from wardlink_server.evaluation.thresholds import choose_thresholds
from wardlink_server.evaluation.totals import Totals


@dataclass(frozen=True)
class Horizon:
    """What is measured on the state at the horizon."""

    sites: dict[str, SiteMeasures]
    pooled: dict[str, Pooled]
    totals: Totals | None


@dataclass(frozen=True)
class Assessment:
    rows: Rows
    trial: Trial
    ranked: list[Ranked]
    horizon: Horizon
    breakdown: dict[str, Any]


async def assess(federation: Federation, rows: Rows, trial: Trial) -> Assessment:
    (ranked, horizon), breakdown = await federation.both(
        federation.both(rank_patients(federation, rows, trial), _at_horizon(federation, rows, trial)),
        break_down(federation, rows, trial),
    )
    return Assessment(rows, trial, ranked, horizon, breakdown)


async def _at_horizon(federation: Federation, rows: Rows, trial: Trial) -> Horizon:
    if not trial.first.curves:
        return Horizon({}, {}, None)
    models = trial.first.names if trial.one_model and len(rows.sites) > 1 else (ENSEMBLE,)
    (sites, rules), glances = await federation.both(
        federation.both(measure_sites(federation, rows, trial), _rules(federation, rows, trial)),
        by_name(federation, {model: glance_at(federation, rows, trial, model) for model in models}),
    )
    totals, own = glances[ENSEMBLE].totals, list(sites.values())
    # A site with extreme censoring weights gives its own measures, but keeps out of the pooled sums.
    if len(own) < len(rows.sites) or abs(sum(site.rows for site in own) - totals.rows) > 5 * totals.precision.noise:
        own = []
    pooled = await by_name(
        federation,
        {model: pool_risks(federation, rows, trial, model, glance, own, rules) for model, glance in glances.items()},
    )
    return Horizon(sites, pooled, totals)


async def _rules(federation: Federation, rows: Rows, trial: Trial) -> list[tuple[str, Floats]]:
    """Each rule's threshold at each site. A left-out site gets those of the model that it tests."""
    contenders = {contender.digest: contender for contender in trial.by_site.values()}
    chosen = await by_name(federation, {key: choose_thresholds(federation, each) for key, each in contenders.items()})
    by_site = [chosen[trial.by_site[site].digest] for site in rows.sites]
    declared = [("declared", np.full(len(by_site), risk)) for risk in federation.study.validation.thresholds]
    return [(rule, np.array([own[rule] for own in by_site])) for rule in by_site[0]] + declared
