"""How counts of patients are published, so that a small one is neither shown nor left over from a total."""

import math
from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Flags, Floats


@dataclass(frozen=True)
class SmallCells:
    """Hiding a cell is not enough, since its neighbours and their total give it back. So the neighbours are rounded."""

    fewest: int
    """The policy's `min_patients`. At 1, nothing is hidden or rounded."""

    @property
    def step(self) -> int:
        return math.ceil(self.fewest / 2)

    def rounded(self, counts: Floats) -> Floats:
        return np.asarray(np.maximum(np.rint(counts / self.step), 0) * self.step)

    def hides(self, counts: Floats) -> Flags:
        return np.asarray((np.rint(counts) < self.fewest) & (self.fewest > 1))

    def shown(self, count: float) -> int | None:
        """None for a small count, zero included: a perturbed zero cannot be told from a one."""
        return None if self.hides(np.array(count)) else int(self.rounded(np.array(count)))

    def coarse(self, count: float) -> int:
        """As it is shown, with one stand-in for all small counts."""
        return self.shown(count) or self.step
