"""Assessments as the plain values of results.json."""

import math
from dataclasses import replace
from typing import Any

from wardlink_common.federation import Federation
from wardlink_common.metrics.performance import REPORTED
from wardlink_common.questions.testing import ENSEMBLE
from wardlink_common.small_cells import SmallCells
from wardlink_server.evaluation.assessment import Assessment
from wardlink_server.evaluation.discrimination import Ranked, overall, primary_measure
from wardlink_server.evaluation.estimates import Estimate, weighted_mean
from wardlink_server.evaluation.random_effects import pool
from wardlink_server.evaluation.site_measures import exact_totals

TESTS = ("held_out", "external", "temporal", "internal")
Measures = dict[str, Estimate]


def summarise_tests(federation: Federation, models: tuple[str, ...], done: dict[str, Assessment]) -> dict[str, Any]:
    """Each of `TESTS` has its figures by model, all None if it was not run. "evaluation" has the ensemble's details."""
    by_model = {test: {model: _model(federation, done.get(test), model) for model in models} for test in TESTS}
    return by_model | {"evaluation": {test: _details(federation, done[test]) for test in TESTS if test in done}}


def _model(federation: Federation, found: Assessment | None, model: str) -> dict[str, Any]:
    primary, cells = primary_measure(federation.study), SmallCells(federation.policy.min_patients)
    measures = _overall(found, model, primary) if found else {}
    ranked = [(result, _concordance(found, result, model).value) for result in found.ranked] if found else []
    names = dict.fromkeys((primary, *REPORTED))
    return {
        **{name: measures[name].value if name in measures else None for name in names},
        "intervals": {name: list(measures[name].interval) for name in names if name in measures},
        "sites": {result.sites[0]: value for result, value in ranked if result.exact},
        "small_sites": [
            {"sites": list(result.sites), "events": cells.shown(result.events), primary: value}
            for result, value in ranked
            if not result.exact
        ],
    }


def _concordance(found: Assessment, result: Ranked, model: str) -> Estimate:
    return result.concordance[found.trial.first.names.index(model)]


def _overall(found: Assessment, model: str, primary: str) -> Measures:
    """Each measure from its most exact source."""
    sites, measures = list(found.horizon.sites.values()), Measures()
    pooled = found.horizon.pooled[model].measures if model in found.horizon.pooled else {}
    measures |= pooled
    events = {result.sites[0]: result.events for result in found.ranked if result.exact}
    for name in ("auc", "uno_c"):
        own = {site: given.by_model[model].get(name) for site, given in found.horizon.sites.items() if site in events}
        if known := {site: estimate for site, estimate in own.items() if estimate}:
            measures[name] = weighted_mean(list(known.values()), [events[site] for site in known])
    if ranked := overall(found.ranked):
        measures[primary] = _concordance(found, ranked, model)
    if "auc" in pooled and found.trial.of_new_patients:
        measures["auc"] = pooled["auc"]
    if len(sites) == len(found.rows.sites):
        measures |= sites[0].by_model[model] if len(sites) == 1 else exact_totals(sites, model)
    return measures


def _unreliability_p(measures: Measures) -> float | None:
    """The chi-squared distribution's tail, on two degrees of freedom."""
    return math.exp(-measures["unreliability"].value / 2) if "unreliability" in measures else None


def _details(federation: Federation, found: Assessment) -> dict[str, Any]:
    primary, cells = primary_measure(federation.study), SmallCells(federation.policy.min_patients)
    horizon, ranked = found.horizon, overall(found.ranked)
    own = {result.sites[0]: result for result in found.ranked if result.exact}
    by_site = {
        site: (horizon.sites[site].by_model[ENSEMBLE] if site in horizon.sites else {})
        | {primary: result.concordance[-1]}
        for site, result in own.items()
    }

    def site_row(site: str) -> dict[str, Any]:
        measures = by_site[site]
        metrics = {name: measures[name].row() for name in (primary, *REPORTED) if name in measures}
        return {"events": round(own[site].events), "unreliability_p": _unreliability_p(measures), "metrics": metrics}

    random_effects = {primary: pool([_for_pooling(result) for result in own.values()])}
    for name in ("observed_expected", "calibration_slope"):
        random_effects[name] = pool([measures[name] for measures in by_site.values() if name in measures])
    differences = zip(found.trial.first.ensemble.names, ranked.differences, strict=False) if ranked else ()
    tables = horizon.pooled[ENSEMBLE].tables if horizon.pooled else {}
    return {
        "patients": cells.shown(horizon.totals.rows) if horizon.totals else None,
        "events": cells.shown(horizon.totals.events) if horizon.totals and horizon.totals.estimable else None,
        "unreliability_p": _unreliability_p(_overall(found, ENSEMBLE, primary)),
        "sites": {site: site_row(site) if site in own else None for site in found.rows.sites},
        "random_effects": random_effects,
        "differences": {name: difference.tested_row() for name, difference in differences},
        **{name: tables.get(name, []) for name in ("curve", "operating_points", "calibration", "risk_distribution")},
        **found.breakdown,
    }


def _for_pooling(result: Ranked) -> Estimate:
    """On the logit scale. A site whose pairs all agree has no spread, so it is given half an event that differs."""
    estimate = result.concordance[-1]
    if estimate.variance < 1e-12:
        value = 0.5 + (estimate.value - 0.5) * result.events / (result.events + 0.5)
        estimate = Estimate(value, value * (1 - value) / result.events)
    return replace(estimate, scale="logit")
