"""The sites' own measures at the horizon, and what follows from them exactly."""

from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.federation import Federation
from wardlink_common.metrics.performance import LINE_GRADIENT, MEASURES
from wardlink_common.questions.base import Rows
from wardlink_common.questions.testing import ENSEMBLE, Performance, Trial
from wardlink_server.evaluation.estimates import Estimate, Scale, weighted_mean

_SCALES: dict[str, Scale] = {
    "auc": "share",
    "uno_c": "share",
    "brier": "share",
    "average_precision": "logit",
    "observed_expected": "log",
}


@dataclass(frozen=True)
class SiteMeasures:
    rows: float
    by_model: dict[str, dict[str, Estimate]]


async def measure_sites(federation: Federation, rows: Rows, trial: Trial) -> dict[str, SiteMeasures]:
    """Sites that give nothing are absent."""

    def read(table: Floats) -> dict[str, Estimate]:
        return {
            measure: Estimate(value, error**2, _SCALES.get(measure, "plain"))
            for measure, (count, value, error) in zip(MEASURES, table.tolist(), strict=True)
            if count
        }

    return {
        site: SiteMeasures(tables[..., 0].max(), dict(zip(trial.first.names, map(read, tables), strict=True)))
        for site, tables in (await federation.each(Performance(rows=rows, trial=trial))).items()
        if tables.any()
    }


def exact_states(sites: list[SiteMeasures]) -> Floats:
    """The weighted numbers of events and of non-events."""
    events = sum(site.rows * site.by_model[ENSEMBLE]["observed"].value for site in sites)
    return np.array([events, sum(site.rows for site in sites) - events])


def exact_gradient(sites: list[SiteMeasures], model: str) -> Floats:
    """The sum of the sites' `line_gradient`s."""
    parts = [[site.rows * site.by_model[model][name].value for name in LINE_GRADIENT] for site in sites]
    return np.asarray(np.sum(parts, axis=0))


def exact_totals(sites: list[SiteMeasures], model: str) -> dict[str, Estimate]:
    """The measures that are sums over patients. The ratio's mean is weighted by the expected events."""
    own = [site.by_model[model] for site in sites]
    if not all("brier" in found and "observed_expected" in found for found in own):
        return {}
    ratios, sizes = [found["observed_expected"] for found in own], [site.rows for site in sites]
    expected = [
        size * found["observed"].value / ratio.value for size, found, ratio in zip(sizes, own, ratios, strict=True)
    ]
    return {
        "brier": weighted_mean([found["brier"] for found in own], sizes),
        "observed_expected": weighted_mean(ratios, expected),
    }
