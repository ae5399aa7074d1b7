"""Deriche's fourth-order recursive approximation of a Gaussian and of its second derivative.

The response at step t >= 0 is the sum of two damped waves, each decay^t (a cos(w t) + b sin(w t)). One wave has the
z-transform (a + decay (b sin w - a cos w) z) / (1 - 2 decay cos(w) z + decay^2 z^2). Over their common denominator, the
two give four weights for the inputs and four for the earlier outputs. Run backwards too, the filter is symmetric.

Do not regroup the arithmetic. Where an image is flat its Laplacian is rounding error about zero, which is a bin edge,
so the features equal PyRadiomics' only if these weights round exactly as ITK's do.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wardlink_common.arrays import Floats

ORDER = 4

# Farnebäck and Westin's fit (2006), for a sigma of one step. There is an entry for each wave.
_FREQUENCIES, _LOG_DECAYS = (0.6681, 2.0787), (-1.3932, -1.3732)
_GAUSSIAN = ((1.3530, 1.8151), (-0.3531, 0.0902))  # a, b
_SECOND_DERIVATIVE = ((-1.3563, 5.2318), (0.3446, -2.2355))


class _Wave(NamedTuple):
    a: float
    b: float
    cos: float
    sin: float
    decay: float


def recursion(sigma: float, spacing: float, derivative: bool) -> Floats:
    """Weights[way, step, term], forwards and then backwards.

    Terms 0 to 3 weigh the latest inputs, and 4 to 7 the latest outputs. In steps 0 to 3 some outputs lie beyond the
    border: the border's input stands in for each, weighed as if it went on for ever. Step 4 serves from then on.
    """
    smooth, denominator = _fraction(_GAUSSIAN, sigma / spacing)
    d0, d1, d2 = _moments(denominator)
    if derivative:
        curved, _ = _fraction(_SECOND_DERIVATIVE, sigma / spacing)
        # Enough of the Gaussian is mixed in for a constant to give zero; the scale makes x^2 / 2 give sigma^2.
        of_curved, of_smooth = (2 * _moments(part)[0] - d0 * part[0] for part in (curved, smooth))
        share = -of_curved / of_smooth
        n0, n1, n2 = _moments(curved) + share * _moments(smooth)
        gain = (n2 * d0 * d0 - d2 * n0 * d0 - 2 * n1 * d1 * d0 + 2 * d1 * d1 * n0) / (d0 * d0 * d0)
        forwards = (curved + share * smooth) * (sigma * sigma / gain)
    else:
        forwards = smooth * (1 / (2 * _moments(smooth)[0] / d0 - smooth[0]))
    feedback = denominator[1:]
    backwards = np.append(forwards[1:], 0) - feedback * forwards[0]
    return np.array(
        [
            [[*way, *feedback[:step], *(feedback * _moments(way)[0] / d0)[step:]] for step in range(ORDER + 1)]
            for way in (forwards, backwards)
        ]
    )


def _fraction(amplitudes: tuple[tuple[float, float], ...], width: float) -> tuple[Floats, Floats]:
    """The numerator and denominator of the two waves' sum, by rising powers of z, for a sigma of `width` steps."""
    slow, fast = (
        _Wave(a, b, math.cos(frequency / width), math.sin(frequency / width), math.exp(log_decay / width))
        for (a, b), frequency, log_decay in zip(amplitudes, _FREQUENCIES, _LOG_DECAYS, strict=True)
    )

    def for_both(term: Callable[[_Wave, _Wave], float]) -> float:
        """The term takes a wave and the other one."""
        return term(slow, fast) + term(fast, slow)

    at_once = slow.a + fast.a
    mixed = at_once * fast.cos * slow.cos - for_both(lambda p, q: p.b * q.cos * p.sin)
    numerator = [
        at_once,
        for_both(lambda p, q: p.decay * (p.b * p.sin - (p.a + 2 * q.a) * p.cos)),
        for_both(lambda p, q: p.a * q.decay * q.decay) + mixed * (2 * slow.decay * fast.decay),
        for_both(lambda p, q: p.decay * q.decay * q.decay * (p.b * p.sin - p.a * p.cos)),
    ]
    denominator = [
        1,
        for_both(lambda p, _: -2 * p.cos * p.decay),
        for_both(lambda p, _: p.decay * p.decay) + 4 * slow.cos * fast.cos * slow.decay * fast.decay,
        for_both(lambda p, q: -2 * p.cos * p.decay * q.decay * q.decay),
        slow.decay * slow.decay * fast.decay * fast.decay,
    ]
    return np.array(numerator), np.array(denominator)


def _moments(weights: Floats) -> Floats:
    """The sums of w[k], k w[k] and k^2 w[k], from left to right."""
    return np.cumsum(weights * np.arange(len(weights)) ** np.arange(3)[:, None], axis=1)[:, -1]
