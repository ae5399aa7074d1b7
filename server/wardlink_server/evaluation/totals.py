"""What one perturbed total says of a model's risks over several sites, or within a subgroup."""

from dataclasses import dataclass

from wardlink_common.ensemble.censoring import LARGEST_WEIGHT
from wardlink_common.federation import Federation
from wardlink_common.questions.base import Rows
from wardlink_common.questions.risks import RiskTotals
from wardlink_common.questions.testing import Trial
from wardlink_server.evaluation.discrimination import FEWEST_POOLED_EVENTS
from wardlink_server.evaluation.estimates import Estimate, Precision


@dataclass(frozen=True)
class Totals:
    rows: float
    events: float
    """By the horizon, and weighted for censoring."""
    expected: float
    errors: float
    squared_errors: float
    precision: Precision

    @property
    def estimable(self) -> bool:
        return min(self.events, self.rows - self.events) >= FEWEST_POOLED_EVENTS * self.precision.noise

    @property
    def mean_risk(self) -> float:
        return min(max(self.expected / self.rows, 1e-4), 1 - 1e-4)

    @property
    def brier(self) -> Estimate:
        noise, mean = self.precision.noise, max(self.errors / self.rows, 0.0)
        scatter = max(self.squared_errors - self.rows * mean**2, noise) * self.precision.design_effect
        return Estimate(mean, (scatter + noise**2) / self.rows**2, "share")

    @property
    def observed_expected(self) -> Estimate:
        expected = max(self.expected, self.precision.noise)
        ratio = self.events / expected
        scatter = self.events * (1 - self.events / self.rows) * self.precision.design_effect
        return Estimate(ratio, (scatter + self.precision.noise**2 * (1 + ratio**2)) / expected**2, "log")


async def total_risks(federation: Federation, rows: Rows, trial: Trial, model: str) -> Totals:
    count, events, expected, errors, squares, weights = (
        await federation.total(RiskTotals(rows=rows, trial=trial, model=model))
    ).tolist()
    study, design_effect = federation.study, 1.0
    if study.outcome.allows("censored") or study.rows_per_patient > 1:
        design_effect = max(weights * LARGEST_WEIGHT * study.rows_per_patient / max(count, 1), 1.0)
    if trial.of_new_patients:  # their blurred outcomes vary as much as one more event would
        design_effect += study.rows_per_patient**2 / max(min(events, count - events), 1)
    return Totals(count, events, expected, errors, squares, Precision(study.rows_per_patient, design_effect))
