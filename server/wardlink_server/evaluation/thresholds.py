"""Where to cut the risks: for drawing curves, and for acting on."""

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.federation import Federation
from wardlink_common.preprocessing.bins import cumulative_shares
from wardlink_common.questions.base import Rows
from wardlink_common.questions.risks import MOST_THRESHOLDS, RISK_EDGES, RiskHistogram
from wardlink_common.questions.testing import Contender, Trial

SENSITIVITIES = (0.8, 0.9)
NOBODY = 1.01
"""A threshold that no risk reaches."""


def curve_thresholds(histogram: Floats, fewest: float) -> Floats:
    """Round risks, with about `fewest` patients or more between neighbours: no step of a curve is one patient's."""
    counts = histogram.sum(axis=0)
    bands = int(np.clip(counts.sum() // fewest, 2, MOST_THRESHOLDS))
    quantiles = np.interp(np.arange(1, bands) / bands, cumulative_shares(counts), RISK_EDGES)
    return np.unique([float(f"{risk:.2g}") if risk < 0.1 else min(round(risk, 3), 0.999) for risk in quantiles])


async def choose_thresholds(federation: Federation, contender: Contender) -> dict[str, float]:
    """By rule, from the out-of-fold risks of the patients that the contender was trained on."""
    sites = contender.trained_at
    if not sites:
        return {}
    trial = Trial.of(sites, contender.replace(out_of_fold=True))
    histogram = await federation.total(RiskHistogram(rows=Rows(sites=sites), trial=trial))
    # Bands that hold only noise are emptied; the others keep their noise, which cancels in the long run.
    histogram = np.where(histogram.sum(axis=0) > 3 * federation.study.rows_per_patient, histogram, 0) + 1e-6
    risks = np.unique(np.linspace(RISK_EDGES[:-1], RISK_EDGES[1:], 11).round(6))
    hits, alarms = (np.interp(risks, RISK_EDGES, np.append(np.cumsum(counts[::-1])[::-1], 0)) for counts in histogram)
    sensitivity = hits / max(hits[0], 1e-6)
    chosen = {"Youden's index": risks[np.argmax(sensitivity - alarms / max(alarms[0], 1e-6))]}
    for target in SENSITIVITIES:
        chosen[f"sensitivity {target:.0%}"] = risks[sensitivity >= target].max(initial=0)
    if ppv := federation.study.validation.ppv:
        reached = (hits >= ppv * (hits + alarms)) & (hits + alarms >= federation.policy.min_patients)
        chosen[f"PPV {100 * ppv:g}%"] = risks[reached].min(initial=NOBODY)
    return {rule: float(risk) for rule, risk in chosen.items()}
