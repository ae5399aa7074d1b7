"""The pooled calibration line, in one round: its gradient is asked on a grid, and solved between the points."""

import numpy as np
from scipy.interpolate import RectBivariateSpline
from scipy.optimize import root

from wardlink_common.arrays import Floats
from wardlink_common.metrics.calibration import log_odds
from wardlink_common.questions.risks import SHIFTS, SLOPES
from wardlink_server.evaluation.estimates import Estimate, Precision

_CALIBRATED = np.array([0.0, 1.0])
"""The shift and slope of a model that needs no correction."""


def without_noise(gradients: Floats, exact: Floats, centre: float) -> Floats:
    """The noise is the same all over the grid, so the sites' own gradients at one point of it are enough."""
    centred = exact - [0, exact[0] * log_odds(np.array(centre)), 0]
    return np.asarray(gradients + centred - gradients[SHIFTS == 0, SLOPES == 1])


def solve_line(gradients: Floats, survival: bool, precision: Precision) -> dict[str, Estimate]:
    """From the total of a `CalibrationGradient` question. What lies off the grid is absent."""
    splines = [RectBivariateSpline(SHIFTS, SLOPES, gradients[:, :, part], kx=5, ky=5) for part in range(3)]

    def solve(parts: list[int], free: list[int]) -> tuple[Floats, Floats] | None:
        """Sets those parts of the gradient to zero by moving the free coordinates; also gives their covariance."""

        def derivatives(values: Floats) -> tuple[Floats, Floats]:
            point = _CALIBRATED.copy()
            point[free] = values
            found = np.array(
                [[splines[part].ev(point[0], point[1], *order) for order in ((0, 0), (1, 0), (0, 1))] for part in parts]
            )
            return found[:, 0], found[:, 1:][:, free]

        solution = root(derivatives, _CALIBRATED[free], jac=True)
        gradient, information = derivatives(solution.x)
        information = (information + information.T) / 2
        lowest, highest = np.array([[SHIFTS[0], SLOPES[0]], [SHIFTS[-1], SLOPES[-1]]])[:, free]
        outside = np.any((solution.x <= lowest) | (solution.x >= highest))
        if outside or np.abs(gradient).max() > 1e-3 or np.linalg.eigvalsh(information)[0] < max(precision.noise, 0.1):
            return None
        inverse = np.linalg.inv(information)
        return solution.x, precision.design_effect * inverse + precision.noise**2 * inverse @ inverse

    measured = {}
    if shift := solve([0], [0]):
        measured["calibration_intercept"] = Estimate(shift[0][0], shift[1][0, 0])
    if line := solve([0, 1], [0, 1]):
        change = line[0] - _CALIBRATED
        measured["unreliability"] = Estimate(float(change @ np.linalg.solve(line[1], change)), 0.0)
    if slope := solve([2], [1]) if survival else line:
        measured["calibration_slope"] = Estimate(slope[0][-1], slope[1][-1, -1])
    return measured
