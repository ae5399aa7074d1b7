"""Inverse-probability-of-censoring weights within one site."""

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.outcomes import Outcomes

LARGEST_WEIGHT = 10.0
"""Left alone, a few patients' weights run into the hundreds, and the effective sample collapses."""


def censoring_weights(outcomes: Outcomes, scores: Floats) -> Floats:
    """1 / G(t- | x), with t the time cut at the horizon; zero for a patient who was lost.

    G is Cox's model of being lost, with the given scores and the site's own Breslow baseline. Taking it
    just before t means that a censoring tied with an event does not count against that event.
    """
    time, risk = outcomes.time, np.exp(scores - scores.max())
    at_risk = np.cumsum(risk[::-1])[::-1][np.searchsorted(time, time)]
    hazard = np.concatenate([[0], np.cumsum(outcomes.lost / at_risk)])
    before = hazard[np.searchsorted(time, np.minimum(time, outcomes.horizon))]
    return np.where(outcomes.lost, 0, np.exp(np.minimum(before * risk, np.log(LARGEST_WEIGHT))))
