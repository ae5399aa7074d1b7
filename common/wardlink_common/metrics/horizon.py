"""The state at the horizon, weighted so that patients whose state is known stand for those who were lost."""

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.outcomes import Outcomes


def horizon_weights(outcomes: Outcomes) -> Floats | None:
    """1 / G(t-), with G the Kaplan-Meier chance of not being lost; zero for the lost. They sum to the rows.

    The weighted share of events is Kaplan-Meier's. None when G reaches zero before the horizon.
    """
    lost = outcomes.lost
    if not len(lost) or lost[-1]:
        return None
    return np.asarray(~lost / np.cumprod(1 - lost / np.arange(len(lost), 0, -1)))
