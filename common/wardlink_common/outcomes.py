"""The outcomes of some rows of one site. They never leave it."""

from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Flags, Floats, Integers


@dataclass(frozen=True)
class Outcomes:
    """Rows are in order of time. A binary outcome has its events at time 0 and the others at the horizon."""

    time: Floats
    event: Flags
    horizon: float

    def take(self, rows: Integers) -> "Outcomes":
        return Outcomes(self.time[rows], self.event[rows], self.horizon)

    @property
    def event_by_horizon(self) -> Flags:
        return self.event & (self.time <= self.horizon)

    @property
    def lost(self) -> Flags:
        """Censored before the horizon, so that the state at the horizon is unknown."""
        return np.asarray(~self.event & (self.time < self.horizon))
