"""Absolute risk: one baseline for all sites, and so for a new hospital too, fitted to out-of-fold scores."""

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.ensemble.life_table import Periods
from wardlink_common.ensemble.model import Ensemble, RiskCurve
from wardlink_common.federation import Federation
from wardlink_common.questions.base import Rows
from wardlink_common.questions.scores import RiskSums

EVENTS_PER_PERIOD = 25
MOST_STEPS = 7
LEAST_SLOPE = 1e-3
"""Risk must rise with the score."""
BEND_RIDGE = 2.0


async def fit_risk_curve(federation: Federation, rows: Rows, ensemble: Ensemble, periods: Periods) -> RiskCurve:
    """Newton's method on the piecewise-exponential likelihood, or the logistic one for a binary outcome."""
    curve = _first_guess(periods, federation.study.outcome.kind == "binary")
    size = len(curve.parameters)
    bend = np.concatenate([np.zeros(size - 2), [1, -1]])
    lowest = np.concatenate([np.full(size - 2, -np.inf), [LEAST_SLOPE] * 2])
    last = np.zeros(size)
    for _ in range(MOST_STEPS):
        sums = await federation.total(RiskSums(rows=rows, ensemble=ensemble, curve=curve))
        gradient = sums[0] + BEND_RIDGE * bend * (bend @ curve.parameters)
        information = (sums[1:] + sums[1:].T) / 2 + BEND_RIDGE * np.outer(bend, bend)
        step = _newton_step(gradient, information, np.maximum(lowest - curve.parameters, -1))
        # Noise that understates a curvature makes a parameter swing; the secant lands between the two swings.
        last = step = np.where(step * last < 0, step * np.abs(last) / (np.abs(last) + np.abs(step) + 1e-12), step)
        curve = curve.replace(parameters=curve.parameters + step)
        if np.abs(step).max() < 0.15:  # Newton then leaves an error of about its square
            break
    return curve


def _newton_step(gradient: Floats, information: Floats, lowest: Floats) -> Floats:
    """No step is above 1, and no curvature below the noise's, so that a tiny cohort cannot diverge."""
    from scipy.optimize import lsq_linear  # slow to import, and most sites never need it

    curvatures, axes = np.linalg.eigh(information)
    roots = np.sqrt(np.maximum(curvatures, 2))
    return np.asarray(lsq_linear(roots[:, None] * axes.T, -(axes.T @ gradient) / roots, (lowest, 1), "bvls").x)


def _first_guess(periods: Periods, binary: bool) -> RiskCurve:
    survival, slopes = periods.survival, [0.8, 0.8]
    if binary:
        return RiskCurve(edges=np.zeros(0), parameters=np.array([np.log(1 / survival[-1] - 1), *slopes]))
    # Merge periods until each has enough events to stand out of the noise.
    ends, cumulative = [0], np.concatenate([[0], np.cumsum(periods.events)])
    for end in range(1, len(cumulative) - 1):
        if min(cumulative[end] - cumulative[ends[-1]], cumulative[-1] - cumulative[end]) >= EVENTS_PER_PERIOD:
            ends.append(end)
    ends.append(len(cumulative) - 1)
    hazards = -np.diff(np.log(survival[ends])) / np.diff(periods.edges[ends])
    return RiskCurve(edges=periods.edges[ends], parameters=np.concatenate([np.log(hazards), slopes]))
