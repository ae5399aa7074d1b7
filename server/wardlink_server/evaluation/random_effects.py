"""Random-effects pooling of the sites' results: REML, with Hartung and Knapp's interval."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc, stdtrit

from wardlink_common.arrays import Floats
from wardlink_server.evaluation.estimates import Estimate, restore


def pool(estimates: Sequence[Estimate]) -> dict[str, Any] | None:
    """On the estimates' scale. The prediction interval is for the true value at a new hospital."""
    sites = len(estimates)
    if sites < 2:
        return None
    scale = estimates[0].scale
    values, variances = np.array([estimate.transformed() for estimate in estimates]).T
    between = _between_site_variance(values, variances)
    weights = 1 / (variances + between)
    mean, scatter = _mean_and_scatter(values, weights)
    # Never narrower than the usual interval, as it would be when a few sites agree by chance.
    variance = max(scatter / (sites - 1), 1) / weights.sum()
    precisions = 1 / variances
    typical = (sites - 1) * precisions.sum() / (precisions.sum() ** 2 - precisions @ precisions)

    def interval(degrees: int, spread: float) -> list[float | None]:
        reach = float(stdtrit(degrees, 0.975)) * math.sqrt(spread)
        return [restore(mean + sign * reach, scale) if degrees else None for sign in (-1, 1)]

    ends = *interval(sites - 1, variance), *interval(sites - 2, variance + between)
    return {
        "value": restore(mean, scale),
        **dict(zip(("low", "high", "prediction_low", "prediction_high"), ends, strict=True)),
        "tau2": between,
        "i2": float(between / (between + typical)),
        "q_p": float(chdtrc(sites - 1, _mean_and_scatter(values, precisions)[1])),
        "sites": sites,
    }


def _mean_and_scatter(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(np.average(values, weights=weights))
    return mean, float(weights @ (values - mean) ** 2)


def _between_site_variance(values: Floats, variances: Floats) -> float:
    def deviance(between: float) -> float:
        weights = 1 / (variances + between)
        return _mean_and_scatter(values, weights)[1] - float(np.log(weights).sum() - np.log(weights.sum()))

    # The restricted likelihood can have two peaks, so a grid comes first.
    grid = np.linspace(0, np.ptp(values) + 1e-6, 101) ** 2
    best = int(np.argmin([deviance(between) for between in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    found = float(minimize_scalar(deviance, bounds=bounds, method="bounded", options={"xatol": 1e-12}).x)
    return min(0.0, found, key=deviance)
