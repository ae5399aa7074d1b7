"""Fits a saved model's absolute risks to one site, on this machine alone. The order of patients does not change."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq

from wardlink_client.cohort import Cohort
from wardlink_common.errors import DataError
from wardlink_common.metrics.horizon import horizon_weights
from wardlink_common.metrics.performance import Measured, measure_risks
from wardlink_common.model_file import Model

FEWEST_EVENTS = 10
FEWEST_EVENTS_FOR_SLOPE = 100
"""With fewer, a new slope adds more error than it removes."""


@dataclass(frozen=True)
class Recalibration:
    model: Model
    slope: float
    """The factor on the log odds, or on the log hazard; 1 if it was not fitted."""
    before: Measured
    after: Measured
    """On the same patients, so it flatters."""


def recalibrate_model(model: Model, cohort: Cohort, fit_slope: bool | None = None) -> Recalibration:
    """Rescales the predictor by the calibration slope, then shifts it until expected events equal observed ones."""
    curve, outcomes, ensemble = model.fitted.curve, cohort.outcomes, model.fitted.ensemble
    if curve is None:
        raise DataError("This model gives scores but no risks, so there is nothing to recalibrate.")
    if (weights := horizon_weights(outcomes)) is None:
        raise DataError(f"No patient was followed to the horizon ({outcomes.horizon:g}), so the risk is not estimable.")
    event, patient = outcomes.event_by_horizon, np.unique(cohort.ids, return_inverse=True)[1]
    fewer = min(len(set(patient[event])), len(set(patient[~event & ~outcomes.lost])))
    if fewer < FEWEST_EVENTS:
        raise DataError(f"Recalibration needs {FEWEST_EVENTS} patients with the event and {FEWEST_EVENTS} without it.")
    scores, survival = ensemble.weights @ ensemble.learner_scores(cohort.terms), model.study.outcome.kind == "survival"
    before, slope = measure_risks(outcomes, curve.risk(scores), weights, patient, survival), 1.0
    if fewer >= FEWEST_EVENTS_FOR_SLOPE if fit_slope is None else fit_slope:
        slope = before.get("calibration_slope", (0.0, 0.0))[0]
        if slope <= 0:
            raise DataError("No positive calibration slope fits these patients. Recalibrate without the slope.")
    in_baseline = np.arange(len(curve.parameters)) < len(curve.parameters) - 2
    scaled = np.where(in_baseline, curve.parameters, slope * curve.parameters)

    def excess(shift: float) -> float:
        risks = curve.replace(parameters=scaled + shift * in_baseline).risk(scores)
        return float(risks.mean() - before["observed"][0])

    fitted = curve.replace(parameters=scaled + brentq(excess, -100, 100) * in_baseline)
    after = measure_risks(outcomes, fitted.risk(scores), weights, patient, survival)
    return Recalibration(replace(model, fitted=model.fitted.replace(curve=fitted)), float(slope), before, after)
