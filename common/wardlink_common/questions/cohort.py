"""Questions about the outcomes alone."""

from typing import ClassVar

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.questions.base import Layout, Question, Release, noisy_sums
from wardlink_common.study.outcome import Outcome

# Fixed in advance, so that no event time shapes the grid. Finer early on, where ICU deaths are.
_SHARES_OF_HORIZON = np.array([0, 1 / 128, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 3 / 8, 1 / 2, 3 / 4, 1])
TIME_CELLS = len(_SHARES_OF_HORIZON) - 1


def time_grid(outcome: Outcome) -> Floats:
    return np.asarray(outcome.end * _SHARES_OF_HORIZON)


class EventCount(Question):
    """The numbers of patients and of events."""

    release: ClassVar = Release.PERTURBED

    def layout(self) -> Layout:
        return noisy_sums(2)


class SiteEvents(Question):
    """The site's number of events."""

    release: ClassVar = Release.OWN_RESULT
    tests: ClassVar = True

    def layout(self) -> Layout:
        return Layout((1,), step=1.0)


class FollowUp(Question):
    """The number of sites that followed any patient to the horizon."""

    release: ClassVar = Release.EXACT

    def layout(self) -> Layout:
        return Layout((1,), step=1.0)


class LifeTable(Question):
    """Counts of events and of patients lost to follow-up, in nine fixed periods up to the horizon."""

    release: ClassVar = Release.PERTURBED

    def layout(self) -> Layout:
        return noisy_sums(2, TIME_CELLS)
