"""Summaries of a variable's measurements in windows of time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wardlink_common.arrays import Floats, Integers
from wardlink_common.study.series import Series, Summary

_SPAN = 2**35
"""In seconds: a thousand years either side of admission."""
_STEPS_BACK = {"last": 1, "second_last": 2, "third_last": 3}


def _keys(owner: Integers, seconds: Floats, reach: int) -> Integers:
    return np.asarray(owner * (2 * _SPAN) + np.clip(seconds, -reach, reach).astype(np.int64))


@dataclass(frozen=True)
class Timeline:
    """Measurements in order of patient, time and value, so that a window is a range of positions."""

    keys: Integers
    values: Floats

    @classmethod
    def of(cls, owner: Integers, seconds: Floats, values: Floats) -> Self:
        """Exact copies of a measurement count once."""
        keys = _keys(owner, seconds, _SPAN - 1)
        order = np.argsort(keys)
        keys, values = keys[order], values[order]
        same_time = np.flatnonzero(keys[1:] == keys[:-1])
        tied = np.union1d(same_time, same_time + 1)
        values[tied] = values[tied][np.lexsort((values[tied], keys[tied]))]
        copies = same_time[values[same_time] == values[same_time + 1]]
        return cls(np.delete(keys, copies), np.delete(values, copies))

    def last_seconds(self, owner: Integers) -> Floats:
        """Negative where a row has no measurement."""
        admission = owner * (2 * _SPAN)
        keys = np.append(-_SPAN, self.keys)
        return np.asarray(keys[np.searchsorted(keys, admission + _SPAN) - 1] - admission, np.float64)

    def windows(self, series: Series, owner: Integers, until: Floats) -> "Windows":
        """`until` is each row's prediction time, in seconds after admission. Both ends of a window belong to it."""
        opens, closes = (3600 * hours for hours in series.hours or (0, np.inf))
        begin = np.maximum(opens, until - 3600 * (series.last_hours or np.inf))
        end = np.minimum(closes, until)
        low = np.searchsorted(self.keys, _keys(owner, np.ceil(np.nan_to_num(begin)), _SPAN - 2), "left")
        high = np.searchsorted(self.keys, _keys(owner, np.floor(np.nan_to_num(end)), _SPAN - 2), "right")
        return Windows(np.append(self.values, np.nan), low, np.where(np.isnan(until), low, np.maximum(low, high)))


@dataclass(frozen=True)
class Windows:
    values: Floats
    """It ends in a NaN, which an empty window points at."""
    low: Integers
    high: Integers

    @property
    def unused(self) -> int:
        """How many measurements lie in no window."""
        size = len(self.values)
        covering = np.cumsum(np.bincount(self.low, minlength=size) - np.bincount(self.high, minlength=size))
        return int(np.sum(covering[:-1] == 0))

    def summarise(self, summary: Summary, worst: str | float | None) -> Floats:
        count = self.high - self.low
        if summary == "count":
            return count.astype(np.float64)
        if summary == "first":
            return self.values[np.where(count > 0, self.low, -1)]
        if summary in _STEPS_BACK:
            return self.values[np.where(count >= _STEPS_BACK[summary], self.high - _STEPS_BACK[summary], -1)]
        if summary == "mean":
            return np.asarray(self._reduce(np.add) / np.maximum(count, 1))
        side = worst if summary == "worst" else summary
        if isinstance(side, float):
            lowest, highest = self._reduce(np.minimum), self._reduce(np.maximum)
            return np.where(side - lowest > highest - side, lowest, highest)
        return self._reduce(np.minimum if side == "lowest" else np.maximum)

    def _reduce(self, operation: np.ufunc) -> Floats:
        # Not differences of running sums, through which one wild value would blur every later window.
        reduced = operation.reduceat(self.values, np.column_stack([self.low, self.high]).ravel())[::2]
        return np.where(self.high > self.low, reduced, np.nan)
