"""A table's outcome columns as times and events."""

import numpy as np

from wardlink_client.tables.features import YES_NO, read_levels, read_numbers
from wardlink_client.tables.reading import Table, is_missing
from wardlink_common.arrays import Flags, Floats
from wardlink_common.study.features import spelling
from wardlink_common.study.outcome import Outcome


def read_outcome(table: Table, outcome: Outcome) -> tuple[Floats, Flags]:
    """Times and events. The time is NaN where the outcome is missing."""
    status = _read_status(table, outcome)
    event = status == "event"
    if outcome.time is None:
        return np.where(status == "", np.nan, np.where(event, 0, outcome.end)), event
    time = read_numbers(table, outcome.time)
    table.refuse(outcome.time, time < 0, "a time cannot be negative.")
    if outcome.allows("event-free"):
        # Nothing is known of event-free patients beyond the horizon, so everyone's follow-up ends there.
        event &= ~(time > outcome.end)
        time = np.where(status == "event-free", outcome.end, np.minimum(time, outcome.end))
    return np.where(status == "", np.nan, time), event


def _read_status(table: Table, outcome: Outcome) -> np.ndarray[tuple[int, ...], np.dtype[np.str_]]:
    """Per row: 'event', 'event-free', 'censored', or '' if missing."""
    if outcome.status is not None:
        return np.array([*outcome.status.values(), ""])[read_levels(table, outcome.event, tuple(outcome.status))]
    text = table.text(outcome.event)
    missing = is_missing(text)
    labels = text.map({value: _label(value) for value in text.unique()})
    if outcome.positive is None:
        cause = "not 0/1, true/false or yes/no. Name the value that marks the event as 'positive' in the study."
        table.refuse(outcome.event, ~missing & ~labels.isin(["0", "1"]).to_numpy(), cause)
    event = (labels == _label(1 if outcome.positive is None else outcome.positive)).to_numpy()
    others = labels[~event & ~missing].value_counts()
    if len(others) > 1:
        cause = (
            f"besides the event ('{outcome.positive}') there must be one value only, and '{others.index[0]}' is "
            "another. Correct them, or give each value a meaning under [outcome.status] in a survival study."
        )
        table.refuse(outcome.event, labels.isin(others.index[1:]).to_numpy(), cause)
    return np.where(missing, "", np.where(event, "event", outcome.no_event or "event-free"))


def _label(value: object) -> str:
    return str(YES_NO.get(spelling(value), spelling(value)))
