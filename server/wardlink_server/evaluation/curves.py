"""ROC, precision-recall, decision, impact and calibration curves, from perturbed counts at thresholds."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import isotonic_regression

from wardlink_common.arrays import Floats
from wardlink_common.small_cells import SmallCells
from wardlink_server.evaluation.estimates import Estimate, Precision


@dataclass(frozen=True)
class Confusion:
    """The events and non-events among those flagged at one threshold, and among all."""

    threshold: float
    hits: float
    alarms: float
    events: float
    non_events: float
    precision: Precision

    @property
    def net_benefit(self) -> Estimate:
        rows, odds = self.events + self.non_events, self._odds
        benefit = (self.hits - odds * self.alarms) / rows
        scatter = max(self.hits + odds**2 * self.alarms - rows * benefit**2, 0) * self.precision.design_effect
        return Estimate(benefit, (scatter + self.precision.noise**2 * (1 + odds**2)) / rows**2)

    @property
    def _odds(self) -> float:
        return self.threshold / (1 - self.threshold) if self.threshold < 1 else 0.0

    def row(self) -> dict[str, Any]:
        share, rows, flagged = self.precision.proportion, self.events + self.non_events, self.hits + self.alarms
        return {
            "threshold": self.threshold,
            "sensitivity": share(self.hits, self.events),
            "specificity": share(self.non_events - self.alarms, self.non_events),
            "ppv": share(self.hits, flagged),
            "npv": share(self.non_events - self.alarms, rows - flagged),
            "net_benefit": self.net_benefit.row(),
            "treat_all": (self.events - self._odds * self.non_events) / rows,
            "flagged_per_1000": 1000 * flagged / rows,
            "events_flagged_per_1000": 1000 * self.hits / rows,
            "ever_flagged": None,
        }


@dataclass(frozen=True)
class Curve:
    """Counts of the events and non-events whose risk reaches each edge. The edges run from 0 to 1."""

    edges: Floats
    hits: Floats
    alarms: Floats
    precision: Precision

    @classmethod
    def smoothed(cls, thresholds: Floats, counts: Floats, totals: Floats, exact: bool, precision: Precision) -> Self:
        """True counts cannot rise with the threshold, which removes some of the noise."""
        weights = np.append(1e9 if exact else 1.0, np.ones(len(thresholds)))
        hits, alarms = (
            np.append(np.maximum(isotonic_regression(np.append(total, row), weights=weights, increasing=False).x, 0), 0)
            for total, row in zip(totals, counts, strict=True)
        )
        return cls(np.concatenate([[0], thresholds, [1]]), hits, alarms, precision)

    def confusion(self, threshold: float, hits: float, alarms: float) -> Confusion:
        events, non_events = self.hits[0], self.alarms[0]
        flagged = np.clip([hits, alarms], 0, [events, non_events]).tolist()
        return Confusion(float(threshold), flagged[0], flagged[1], events, non_events, self.precision)

    def points(self) -> list[Confusion]:
        return [self.confusion(*point) for point in zip(self.edges, self.hits, self.alarms, strict=True)][1:-1]

    @property
    def auc(self) -> Estimate:
        """With DeLong's variance. Patients in one band count as tied."""
        sensitivity, fallout = self.hits / self.hits[0], self.alarms / self.alarms[0]
        events, non_events = -np.diff(sensitivity), -np.diff(fallout)
        beaten, beating = 1 - (fallout[:-1] + fallout[1:]) / 2, (sensitivity[:-1] + sensitivity[1:]) / 2
        area = float(events @ beaten)
        variance = events @ (beaten - area) ** 2 / self.hits[0] + non_events @ (beating - area) ** 2 / self.alarms[0]
        noise = self.precision.noise / self.hits[0] / 2
        return Estimate(area, float(variance * self.precision.design_effect + noise**2), "share")

    @property
    def average_precision(self) -> Estimate:
        """Counts, not precisions, are interpolated within a band (Davis and Goadrich)."""
        steps = (np.arange(20)[:, None] + 0.5) / 20
        hits, alarms = (counts[1:] - steps * np.diff(counts) for counts in (self.hits, self.alarms))
        rate = np.diff(self.hits) / np.minimum(np.diff(self.hits + self.alarms), -1e-9)
        # The precision at an event counts that event whole, in place of half an average patient of its band.
        precision = np.minimum((hits + 1 - rate / 2) / (hits + alarms + 0.5), 1)
        area = min(float(precision.mean(axis=0) @ -np.diff(self.hits) / self.hits[0]), 1.0)
        return Estimate(area, area * (1 - area) * self.precision.design_effect / self.hits[0], "logit")

    def distribution(self) -> list[dict[str, float]]:
        flagged = self.hits + self.alarms
        bands = zip(self.edges[:-1], self.edges[1:], -np.diff(flagged) / flagged[0], strict=True)
        return [{"low": low, "high": high, "share": share} for low, high, share in bands]

    def calibration(self, edges: Floats, places: Floats, cells: SmallCells) -> list[dict[str, Any]]:
        """`edges` are some of the curve's; `places` is the total of a `BandRisks` question on them."""
        at = np.searchsorted(self.edges, edges)
        events, sizes = -np.diff(self.hits[at]), -np.diff((self.hits + self.alarms)[at])
        predicted = edges[:-1] + np.diff(edges) * np.clip(places / np.maximum(sizes, 1), 0, 1)
        return [
            {"predicted": risk, "observed": observed, "patients": cells.shown(size)}
            for risk, count, size in zip(predicted, events, sizes, strict=True)
            if cells.shown(size) and (observed := self.precision.proportion(count, size))
        ]
