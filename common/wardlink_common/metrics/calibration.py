"""Regressions of the outcome on the predicted risk. A calibrated model has intercept 0 and slope 1."""

from collections.abc import Callable

import numpy as np

from wardlink_common.arrays import Floats, Integers
from wardlink_common.losses.binary import expit
from wardlink_common.losses.cox import cox_information, cox_loss
from wardlink_common.metrics.pairs import by_patient
from wardlink_common.outcomes import Outcomes

Regression = tuple[Floats, Floats]
"""Coefficients and their covariance."""
Derivatives = Callable[[Floats], tuple[float, Floats, Floats]]
"""From coefficients to a loss, its gradient and its information matrix."""

LARGEST_COEFFICIENT = 50
_NEAREST = 1e-12


def log_odds(risk: Floats) -> Floats:
    risk = np.clip(risk, _NEAREST, 1 - _NEAREST)
    return np.asarray(np.log(risk) - np.log1p(-risk))


def log_hazard(risk: Floats) -> Floats:
    """The log of the cumulative hazard: under proportional hazards, the linear predictor plus a constant."""
    return np.asarray(np.log(-np.log1p(-np.clip(risk, _NEAREST, 1 - _NEAREST))))


def calibration_intercept(outcomes: Outcomes, risk: Floats, weights: Floats, patient: Integers) -> Regression | None:
    """Calibration in the large: logistic regression with the slope held at 1."""
    return _logistic(outcomes, np.ones((len(risk), 1)), log_odds(risk), weights, patient)


def calibration_line(outcomes: Outcomes, risk: Floats, weights: Floats, patient: Integers) -> Regression | None:
    """The intercept, and the slope less 1, of a logistic regression on the log odds of the risk."""
    predictor = log_odds(risk)
    return _logistic(outcomes, np.column_stack([np.ones(len(risk)), predictor]), predictor, weights, patient)


def hazard_slope(outcomes: Outcomes, risk: Floats) -> Regression | None:
    """Cox regression on the predicted log hazard, with follow-up ended at the horizon."""
    time, event, design = outcomes.time, outcomes.event_by_horizon, log_hazard(risk)[:, None]

    def derivatives(slope: Floats) -> tuple[float, Floats, Floats]:
        scores = design @ slope
        value, slopes = cox_loss(time, event, scores[None])
        return value[0], slopes[0] @ design, cox_information(time, event, scores, design)

    return _newton(derivatives, 1)


def line_gradient(outcomes: Outcomes, risk: Floats, weights: Floats) -> Floats:
    """At intercept 0 and slope 1: the logistic loss's derivatives in both, and that of Cox's loss in the slope."""
    event, hazard = outcomes.event_by_horizon, log_hazard(risk)
    excess = weights * (risk - event)
    return np.array(
        [excess.sum(), excess @ log_odds(risk), cox_loss(outcomes.time, event, hazard[None])[1][0] @ hazard]
    )


def unreliability(outcomes: Outcomes, risk: Floats, weights: Floats, patient: Integers) -> float | None:
    """Cox's chi-squared, on two degrees of freedom, for intercept 0 and slope 1 together.

    It is the likelihood ratio; or Wald's, where weights or repeated rows leave no true likelihood.
    """
    if (line := calibration_line(outcomes, risk, weights, patient)) is None:
        return None
    change, covariance = line
    if outcomes.lost.any() or patient.max() + 1 < len(patient):
        return float(change @ np.linalg.pinv(covariance) @ change)
    before = log_odds(risk)
    after = before + change[0] + change[1] * before
    gain = np.logaddexp(0, before) - np.logaddexp(0, after) - outcomes.event_by_horizon * (before - after)
    return float(2 * gain.sum())


def _logistic(
    outcomes: Outcomes, design: Floats, offset: Floats, weights: Floats, patient: Integers
) -> Regression | None:
    """The covariance is the sandwich, by patient."""
    event = outcomes.event_by_horizon

    def derivatives(coefficients: Floats) -> tuple[float, Floats, Floats]:
        predictor = offset + design @ coefficients
        fitted, value = expit(predictor), float(weights @ (np.logaddexp(0, predictor) - event * predictor))
        return value, (weights * (fitted - event)) @ design, (design.T * (weights * fitted * (1 - fitted))) @ design

    if (found := _newton(derivatives, design.shape[1])) is None:
        return None
    coefficients, inverse = found
    influence = inverse @ by_patient(design.T * weights * (event - expit(offset + design @ coefficients)), patient)
    return coefficients, influence @ influence.T


def _newton(derivatives: Derivatives, size: int) -> Regression | None:
    """None if the risks are constant or separate the outcomes, so that no finite minimum exists."""
    coefficients = np.zeros(size)
    value, gradient, information = derivatives(coefficients)
    for _ in range(60):
        if np.linalg.eigvalsh(information)[0] < 1e-8 or np.abs(coefficients).max() > LARGEST_COEFFICIENT:
            return None
        inverse = np.asarray(np.linalg.inv(information), np.float64)
        step = -inverse @ gradient
        if np.abs(step).max() < 1e-8:
            return coefficients + step, inverse
        while (trial := derivatives(coefficients + step))[0] > value + 1e-9 * (1 + abs(value)):
            step /= 2
        coefficients, (value, gradient, information) = coefficients + step, trial
    return None
