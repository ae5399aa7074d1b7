"""One model's performance at the horizon, on one site's rows."""

import numpy as np

from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.metrics.calibration import (
    calibration_intercept,
    calibration_line,
    hazard_slope,
    line_gradient,
    unreliability,
)
from wardlink_common.metrics.pairs import count_case_pairs, count_pairs, standard_error
from wardlink_common.outcomes import Outcomes

Measured = dict[str, tuple[float, float]]
"""By name, a value and its standard error. What is not estimable is absent."""

LINE_GRADIENT = ("shift_gradient", "odds_gradient", "hazard_gradient")
REPORTED = (
    "auc",
    "uno_c",
    "average_precision",
    "brier",
    "observed_expected",
    "calibration_intercept",
    "calibration_slope",
)
MEASURES = (*LINE_GRADIENT, "observed", *REPORTED, "unreliability")
"""What a site gives: those that are reported, and what the coordinator needs for pooling and for a p-value."""


def average_precision(event: Flags, score: Floats, weights: Floats) -> float:
    """The area under the precision-recall curve, as a step function."""
    rank = np.unique(-score, return_inverse=True)[1]
    hits, flagged = np.bincount(rank, weights * event), np.cumsum(np.bincount(rank, weights))
    found = hits > 0
    return float(hits[found] @ (np.cumsum(hits)[found] / flagged[found]) / hits.sum())


def measure_ranking(outcomes: Outcomes, score: Floats, weights: Floats, patient: Integers, survival: bool) -> Measured:
    event, known = outcomes.event_by_horizon, ~outcomes.lost
    measured = {}
    if pairs := count_case_pairs(event[known], score[None, known], weights[known]):
        measured["auc"] = pairs.concordance[0], standard_error(pairs.influence, patient[known])[0]
        area = average_precision(event, score, weights)
        # Boyd's binomial approximation, over the patients who had the event.
        measured["average_precision"] = area, np.sqrt(max(area * (1 - area), 0) / len(set(patient[event])))
    if survival and (pairs := count_pairs(outcomes.time, event, score[None], weights**2)):
        measured["uno_c"] = pairs.concordance[0], standard_error(pairs.influence, patient)[0]
    return measured


def measure_risks(outcomes: Outcomes, risk: Floats, weights: Floats, patient: Integers, survival: bool) -> Measured:
    """The standard errors take the censoring weights as known, which errs on the wide side."""
    event = outcomes.event_by_horizon

    def mean(values: Floats | Flags) -> tuple[float, float]:
        average = float(weights @ values) / len(values)
        return average, float(standard_error(weights * (values - average) / len(values), patient))

    observed, error = mean(event)
    measured = {
        "observed": (observed, error),
        "brier": mean((event - risk) ** 2),
        "observed_expected": (observed / risk.mean(), error / risk.mean()),
    }
    gradient = line_gradient(outcomes, risk, weights) / len(risk)
    measured |= {name: (part, 0.0) for name, part in zip(LINE_GRADIENT, gradient, strict=True)}
    if fit := calibration_intercept(outcomes, risk, weights, patient):
        measured["calibration_intercept"] = fit[0][0], np.sqrt(fit[1][0, 0])
    if survival:
        if fit := hazard_slope(outcomes, risk):
            rows_per_patient = len(patient) / (patient.max() + 1)
            measured["calibration_slope"] = fit[0][0], np.sqrt(fit[1][0, 0] * rows_per_patient)
    elif fit := calibration_line(outcomes, risk, weights, patient):
        measured["calibration_slope"] = 1 + fit[0][1], np.sqrt(fit[1][1, 1])
    if (chi_squared := unreliability(outcomes, risk, weights, patient)) is not None:
        measured["unreliability"] = min(chi_squared, 1e4), 0.0
    return measured
