"""A site's outcome columns as times and statuses."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wardlink_client.tables.columns import SiteColumns
from wardlink_client.tables.dates import days_between, looks_like_dates, read_alike
from wardlink_client.tables.labels import read_levels, yes_no_spelling
from wardlink_client.tables.table import Column
from wardlink_client.tables.variables import Variables
from wardlink_common.arrays import Flags, Floats
from wardlink_common.study.outcome import PER_DAY, Outcome

EARLIEST_SERIAL_DATE = 7000
"""Counted from 1970, as by R, this is 1989. Spreadsheets count from 1900."""


@dataclass(frozen=True)
class Endings:
    """How and when each stay ended."""

    status: NDArray[np.str_]
    """'event', 'event-free', 'censored', or '' if missing."""
    time: Floats
    """After the prediction time, in the study's unit. NaN for a binary outcome that has none."""

    def follow_up(self, outcome: Outcome) -> tuple[Floats, Flags]:
        """Times and events. The time is NaN where the outcome is missing."""
        event, time = self.status == "event", self.time
        if outcome.kind == "binary":
            time = np.where(np.isnan(time) & (outcome.time is not None), np.nan, np.where(event, 0, outcome.end))
        elif outcome.allows("event-free"):
            # Nothing is known of event-free patients beyond the horizon, so everyone's follow-up ends there.
            event &= ~(time > outcome.end)
            time = np.where(self.status == "event-free", outcome.end, np.minimum(time, outcome.end))
        return np.where(self.status == "", np.nan, time), event


def read_time(variables: Variables, name: str) -> Floats:
    """A column of times since admission, or of dates, in the study's unit."""
    site, column = variables.site, variables.column(name)
    unit = site.study.outcome.unit
    if (column.is_numeric and not site.has_start) or not looks_like_dates(column):
        time = variables.numbers(name, unit)
        column.refuse(time < 0, "a time cannot be negative.")
        if site.has_start and not (time < EARLIEST_SERIAL_DATE).any():
            column.refuse(~np.isnan(time), "these look like dates stored as numbers. Format the cells as dates.")
        return time
    start, end = read_alike([site.start(), column])
    start = start[variables.index]
    # An ending with only a date may fall on the day of an admission that has a time.
    time = days_between(start if (end % 1 > 0).any() else np.floor(start), end)
    column.refuse(time < 0, "it is before the date of admission.")
    return time * PER_DAY[unit]


def read_prediction_time(site: SiteColumns) -> Floats:
    """In days after admission; infinite where the study sets none."""
    outcome, never = site.study.outcome, np.full(len(site), np.inf)
    if isinstance(outcome.prediction_time, str):
        return read_time(Variables(site, np.arange(len(site)), never), outcome.prediction_time) / PER_DAY[outcome.unit]
    return (
        never
        if outcome.prediction_time is None
        else np.full(len(site), outcome.prediction_time / PER_DAY[outcome.unit])
    )


def read_endings(variables: Variables) -> Endings:
    outcome, notes = variables.site.study.outcome, variables.site.notes
    status, time = np.full(len(variables), ""), np.full(len(variables), np.nan)
    with notes.collecting():
        status = _read_status(variables.column(outcome.event), outcome)
    if outcome.time is not None:
        with notes.collecting():
            time = read_time(variables, outcome.time)
    if outcome.prediction_time is not None:
        time = np.round(time - variables.prediction_time * PER_DAY[outcome.unit], 9)
    return Endings(status, time)


def _read_status(column: Column, outcome: Outcome) -> NDArray[np.str_]:
    if outcome.status is not None:
        return np.array([*outcome.status.values(), ""])[read_levels(column, tuple(outcome.status))]
    values, codes = column.distinct()
    labels = np.array([*(yes_no_spelling(value.replace(",", ".")) for value in values), ""])[codes]
    missing = codes < 0
    if outcome.positive is None:
        cause = "not 0/1, true/false or yes/no. Name the value that marks the event as 'positive' in the study."
        column.refuse(~missing & ~np.isin(labels, ["0", "1"]), cause)
    event = labels == yes_no_spelling(str(1 if outcome.positive is None else outcome.positive).replace(",", "."))
    others, counts = np.unique(labels[~event & ~missing], return_counts=True)
    if len(others) > 1:
        usual = others[np.argmax(counts)]
        column.refuse(
            ~event & ~missing & (labels != usual),
            f"besides the event ('{outcome.positive}') there must be one value only, and '{usual}' is "
            "another. Correct them, or give each value a meaning under [outcome.status] in a survival study.",
        )
    return np.where(missing, "", np.where(event, "event", outcome.no_event or "event-free"))
