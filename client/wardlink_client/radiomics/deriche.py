"""Deriche's fourth-order recursive approximation of a Gaussian and of its second derivative.

The constants and the scaling are ITK's. So is the order of each sum and product: where an image is flat its
Laplacian is rounding error about zero, which is a bin edge, so the last bit decides a voxel's level.
"""

import math

import numpy as np

from wardlink_common.arrays import Floats

# The response is the sum of two waves, (a cos(w t) + b sin(w t)) exp(l t), with t in units of sigma.
_FREQUENCIES, _DECAYS = (0.6681, 2.0787), (-1.3932, -1.3732)
_GAUSSIAN = (1.3530, 1.8151, -0.3531, 0.0902)
_SECOND_DERIVATIVE = (-1.3563, 5.2318, 0.3446, -2.2355)
ORDER = 4


def recursion(sigma: float, spacing: float, derivative: bool) -> Floats:
    """Weights[way, step, term], forwards and then backwards.

    Terms 0 to 3 weigh the latest inputs, and 4 to 7 the latest outputs. In steps 0 to 3 some outputs lie beyond the
    border: the border's input stands in for each, weighed as if it went on for ever. Step 4 serves from then on.
    """
    width = sigma / spacing
    s1, s2 = (math.sin(frequency / width) for frequency in _FREQUENCIES)
    c1, c2 = (math.cos(frequency / width) for frequency in _FREQUENCIES)
    e1, e2 = (math.exp(decay / width) for decay in _DECAYS)

    def numerator(a1: float, b1: float, a2: float, b2: float) -> Floats:
        crossed = (a1 + a2) * c2 * c1 - (b1 * c2 * s1 + b2 * c1 * s2)
        return np.array(
            [
                a1 + a2,
                e2 * (b2 * s2 - (a2 + 2 * a1) * c2) + e1 * (b1 * s1 - (a1 + 2 * a2) * c1),
                crossed * (2 * e1 * e2) + (a2 * e1 * e1 + a1 * e2 * e2),
                e2 * e1 * e1 * (b2 * s2 - a2 * c2) + e1 * e2 * e2 * (b1 * s1 - a1 * c1),
            ]
        )

    feedback = np.array(
        [
            -2 * (e2 * c2 + e1 * c1),
            4 * c2 * c1 * e1 * e2 + (e1 * e1 + e2 * e2),
            -2 * c1 * e1 * e2 * e2 + -2 * c2 * e2 * e1 * e1,
            e1 * e1 * e2 * e2,
        ]
    )
    d0, d1, d2 = _moments(np.append(1.0, feedback))
    smooth = numerator(*_GAUSSIAN)
    if derivative:
        curved = numerator(*_SECOND_DERIVATIVE)
        # Enough of the Gaussian is mixed in for a constant to give zero; the scale makes x^2 / 2 give sigma^2.
        share = -(2 * _moments(curved)[0] - d0 * curved[0]) / (2 * _moments(smooth)[0] - d0 * smooth[0])
        n0, n1, n2 = _moments(curved) + share * _moments(smooth)
        gain = (n2 * d0 * d0 - d2 * n0 * d0 - 2 * n1 * d1 * d0 + 2 * d1 * d1 * n0) / (d0 * d0 * d0)
        forwards = (curved + share * smooth) * (sigma * sigma / gain)
    else:
        forwards = smooth * (1 / (2 * _moments(smooth)[0] / d0 - smooth[0]))
    backwards = np.append(forwards[1:], 0) - feedback * forwards[0]
    return np.array(
        [
            [[*way, *feedback[:step], *(feedback * _moments(way)[0] / d0)[step:]] for step in range(ORDER + 1)]
            for way in (forwards, backwards)
        ]
    )


def _moments(weights: Floats) -> Floats:
    """The sums of w[k], k w[k] and k^2 w[k], from left to right."""
    return np.cumsum(weights * np.arange(len(weights)) ** np.arange(3)[:, None], axis=1)[:, -1]
