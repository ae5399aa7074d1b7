"""Tests models on patients who had no part in their training."""

from collections.abc import Callable

from wardlink_common.ensemble.training import Trained
from wardlink_common.federation import Federation, Job
from wardlink_common.questions.base import Rows
from wardlink_common.questions.testing import ENSEMBLE, Contender, Trial
from wardlink_server.evaluation.assessment import Assessment, assess
from wardlink_server.evaluation.jobs import by_name

MOST_SINGLE_SITES = 10
GROUPS = 5

Trainer = Callable[[tuple[str, ...]], Job[Trained | None]]
"""Fits the whole ensemble on these sites; None if none of them can give a model."""


def left_out_groups(sizes: dict[str, int]) -> list[tuple[str, ...]]:
    """Each site alone; or, beyond ten sites, five groups of about equal size."""
    if len(sizes) <= MOST_SINGLE_SITES:
        return [(site,) for site in sizes] if len(sizes) > 1 else []
    groups: list[list[str]] = [[] for _ in range(GROUPS)]
    for site in sorted(sizes, key=lambda name: -sizes[name]):
        min(groups, key=lambda group: sum(sizes[member] for member in group)).append(site)
    return [tuple(sorted(group)) for group in groups]


def training_sets(federation: Federation, sites: tuple[str, ...]) -> dict[tuple[str, ...], tuple[str, ...]]:
    """For each group that is left out, the sites that remain."""
    groups = left_out_groups({site: federation.sizes[site] for site in sites})
    crossed = groups if federation.study.validation.cross_site else []
    return {group: tuple(site for site in sites if site not in group) for group in crossed}


def contender_of(trained: Trained, sites: tuple[str, ...], gives_risks: bool) -> Contender:
    return Contender(
        ensemble=trained.ensemble, curves={ENSEMBLE: trained.curve} if gives_risks else {}, trained_at=sites
    )


async def leave_sites_out(
    federation: Federation, sites: tuple[str, ...], train: Trainer, gives_risks: bool
) -> dict[str, Assessment]:
    """Preprocessing, tuning, weights and thresholds are all fitted again without the left-out sites."""

    async def without(left_out: tuple[str, ...]) -> dict[str, Contender]:
        others = groups[left_out]
        trained = await train(others)
        return dict.fromkeys(left_out, contender_of(trained, others, gives_risks)) if trained else {}

    groups = training_sets(federation, sites)
    by_site = {site: each for found in await federation.gather(map(without, groups)) for site, each in found.items()}
    if not by_site:
        return {}
    rows = Rows(sites=tuple(site for site in sites if site in by_site))
    return {"held_out": await assess(federation, rows, Trial(by_site=by_site))}


async def assess_final_model(federation: Federation, trained: Trained, contender: Contender) -> dict[str, Assessment]:
    """At the external sites and in the test period. If the study has no test at all: out of fold."""
    validation, sites = federation.study.validation, contender.trained_at
    tests = {"temporal": Rows(sites=sites, period="test")} if validation.temporal else {}
    if external := validation.external_sites(federation.sites):
        tests["external"] = Rows(sites=external)
    if tests and contender.curves:
        contender = contender.replace(curves=trained.curves | contender.curves)
    if not tests and not training_sets(federation, sites):
        tests, contender = {"internal": Rows(sites=sites)}, contender.replace(out_of_fold=True)
    return await by_name(
        federation, {test: assess(federation, rows, Trial.of(rows.sites, contender)) for test, rows in tests.items()}
    )
