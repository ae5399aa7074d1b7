"""A figure with its 95% interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Z = 1.959963984540054
Scale = Literal["plain", "share", "logit", "log"]
"""Where the interval is symmetric. That of a share is cut off at 0 and 1."""


@dataclass(frozen=True)
class Estimate:
    value: float
    variance: float
    scale: Scale = "plain"

    def transformed(self) -> tuple[float, float]:
        """The value and its variance on the estimate's scale, by the delta method."""
        if self.scale == "log":
            value = max(self.value, 1e-9)
            return math.log(value), self.variance / value**2
        if self.scale == "logit":
            value = min(max(self.value, 1e-9), 1 - 1e-9)
            return math.log(value / (1 - value)), self.variance / (value * (1 - value)) ** 2
        return self.value, self.variance

    @property
    def interval(self) -> tuple[float, float]:
        centre, variance = self.transformed()
        reach = Z * math.sqrt(variance)
        return restore(centre - reach, self.scale), restore(centre + reach, self.scale)

    @property
    def low(self) -> float:
        return self.interval[0]

    @property
    def high(self) -> float:
        return self.interval[1]

    @property
    def p(self) -> float:
        """Two-sided, for a true value of zero."""
        if not self.variance:
            return float(self.value == 0)
        return math.erfc(abs(self.value) / math.sqrt(2 * self.variance))

    def row(self) -> dict[str, Any]:
        return {"value": self.value, "low": self.low, "high": self.high}

    def tested_row(self) -> dict[str, Any]:
        return self.row() | {"p": self.p}


def restore(value: float, scale: Scale) -> float:
    if scale == "log":
        return math.exp(min(value, 700))
    if scale == "logit":
        return 0.5 + 0.5 * math.tanh(value / 2)
    return min(max(value, 0.0), 1.0) if scale == "share" else value


def weighted_mean(estimates: Sequence[Estimate], weights: Sequence[float]) -> Estimate:
    """Of independent estimates."""
    shares = np.array(weights) / sum(weights)
    values, variances = np.array([(estimate.value, estimate.variance) for estimate in estimates]).T
    return Estimate(float(shares @ values), float(shares**2 @ variances), estimates[0].scale)


@dataclass(frozen=True)
class Precision:
    """What makes a pooled count less sure than a plain one."""

    noise: float
    """The standard deviation that the sites added."""
    design_effect: float
    """How much censoring weights and repeated rows raise a variance, at most."""

    def proportion(self, count: float, total: float) -> dict[str, float] | None:
        """Wilson's interval, widened for the noise. None when the total does not stand out of the noise."""
        if total < 5 * self.noise:
            return None
        share, size = min(max(count / total, 0.0), 1.0), total / self.design_effect
        centre = (share + Z**2 / (2 * size)) / (1 + Z**2 / size)
        reach = Z * math.sqrt(share * (1 - share) / size + (Z / (2 * size)) ** 2) / (1 + Z**2 / size)
        blur = Z * self.noise / total
        below, above = (math.hypot(side, blur) for side in (share - centre + reach, centre + reach - share))
        return {"value": share, "low": max(share - below, 0.0), "high": min(share + above, 1.0)}
