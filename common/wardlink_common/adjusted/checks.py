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

    This is Grambsch and Therneau's test, with a step function of time so that no event time shapes a sum.
    """
    found, tested = np.full(len(fit.values), np.nan), fit.free[~fit.diverging[fit.free]]
    if question.loss != "cox" or federation.study.rows_per_patient > 1 or not len(tested):
        return found, np.nan
    sums = await federation.total(HazardTrend(**dict(question.replace(coefficients=fit.values))))
    score, (cross, squared) = sums[0, tested], np.split(sums[1:], 2)
    variance = (squared - cross @ fit.covariance @ cross)[np.ix_(tested, tested)]
    spreads, axes = np.linalg.eigh(variance)
    known, varies = spreads > 1e-5, np.diag(variance) > 1e-5  # nothing varies if all events share a period
    found[tested[varies]] = chdtrc(1, score[varies] ** 2 / np.diag(variance)[varies])
    statistic = ((score @ axes[:, known]) ** 2 / spreads[known]).sum()
    return found, float(chdtrc(known.sum(), statistic)) if known.any() else np.nan
