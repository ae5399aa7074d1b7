"""The pooled distribution of event times, on a coarse grid, from perturbed counts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from wardlink_common.arrays import Floats
from wardlink_common.federation import Federation
from wardlink_common.questions.base import Rows
from wardlink_common.questions.cohort import LifeTable, time_grid
from wardlink_common.questions.scores import TrueScore


@dataclass(frozen=True)
class Periods:
    edges: Floats
    events: Floats
    at_risk: Floats
    """At each period's start, less half of those who are lost during it."""

    @property
    def survival(self) -> Floats:
        """At each edge. The product-limit estimate, which weights events by the inverse of the censoring."""
        return np.concatenate([[1], np.cumprod(1 - np.clip(self.events / self.at_risk, 1e-4, 0.95))])

    def true_score(self) -> TrueScore:
        """Earlier is higher. Patients who are event-free at the horizon share the mean of their tail."""
        survival = self.survival
        tail_mean = -np.exp(-(ndtri(survival[-1]) ** 2) / 2) / np.sqrt(2 * np.pi) / survival[-1]
        return TrueScore(
            times=(self.edges[:-1] + self.edges[1:]) / 2,
            scores=ndtri((survival[:-1] + survival[1:]) / 2),
            event_free=float(tail_mean),
        )


async def fit_periods(federation: Federation, rows: Rows) -> Periods:
    outcome = federation.study.outcome
    events, lost = await federation.total(LifeTable(rows=rows))
    edges = time_grid(outcome)
    if outcome.kind == "binary":
        edges, events, lost = edges[[0, -1]], events[:1], lost[:1]
    events, lost = np.maximum(events, 0), np.maximum(lost, 0) * outcome.allows("censored")
    gone = np.cumsum(events + lost) - events - lost
    at_risk = sum(federation.sizes[site] for site in rows.sites) - gone - lost / 2
    return Periods(edges, events, np.maximum(at_risk, 1))
