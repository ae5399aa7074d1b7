"""What follows the fit: standard errors clustered by patient, and a test of proportional hazards."""

import numpy as np
from scipy.special import chdtrc

from wardlink_common.adjusted.newton import Maximum
from wardlink_common.arrays import Floats
from wardlink_common.federation import Federation
from wardlink_common.questions.adjusted import ClusterVariance, HazardTrend
from wardlink_common.questions.fitting import Information


async def standard_errors(federation: Federation, question: Information, fit: Maximum, to_units: Floats) -> Floats:
    """The model's own; or, where a patient has several rows, the sandwich estimate."""
    errors = np.sqrt(np.diag(to_units @ fit.covariance @ to_units.T))
    if federation.study.rows_per_patient == 1:
        return errors
    influence = to_units @ fit.covariance / np.where(errors > 0, errors, 1)[:, None]
    asked = ClusterVariance(**dict(question.replace(coefficients=fit.values)), influence=influence)
    return np.asarray(errors * np.sqrt(await federation.total(asked)))


async def proportional_hazards(federation: Federation, question: Information, fit: Maximum) -> tuple[Floats, float]:
    """p-values, per term and overall, of the score test that a log hazard ratio is linear in the period's number.

    This is Grambsch and Therneau's test, which takes the information to be the same at each event. Time is a step
    function, so that no event time shapes a sum, and the noise's variance is added to the score's.
    """
    found, tested = np.full(len(fit.values), np.nan), fit.free[~fit.diverging[fit.free]]
    if question.loss != "cox" or federation.study.rows_per_patient > 1 or not len(tested):
        return found, np.nan
    asked = HazardTrend(**dict(question.replace(coefficients=fit.values)))
    sums, noise = await federation.total(asked), asked.layout().noise ** 2
    events, (plain, weighted) = max(sums[0], 1), sums[3:].reshape(2, -1)[:, tested]
    mean = sums[1] / 2 / events
    scatter = sums[2] / 4 - events * mean**2
    if scatter <= noise:  # nearly all events share a period
        return found, np.nan
    score, information = weighted - mean * plain, fit.information[np.ix_(tested, tested)]
    variance = information * scatter / events + noise * (1 + mean**2) * np.eye(len(tested))
    found[tested] = chdtrc(1, score**2 / np.diag(variance))
    return found, float(chdtrc(len(tested), score @ np.linalg.solve(variance, score)))
