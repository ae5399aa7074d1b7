"""A row for each day of a stay, and its label."""

import numpy as np

from wardlink_client.tables import limits
from wardlink_client.tables.joins import places_in_runs
from wardlink_client.tables.outcome import Endings, read_time
from wardlink_client.tables.selection import Flow
from wardlink_client.tables.variables import Variables
from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.study.outcome import PER_DAY
from wardlink_common.study.series import Daily
from wardlink_common.tallies import DAYS_LEFT_OUT


def _days(stays: Variables, counts: Floats) -> tuple[Variables, Integers]:
    """A stay's rows are a day apart, from its prediction time. Also each row's stay."""
    limits.check_limit(stays.site.export.label, int(counts.sum()), limits.ROWS, "patient-days")
    lengths = counts.astype(np.int64)
    stay = np.repeat(np.arange(len(stays)), lengths)
    return Variables(stays.site, stays.index[stay], stays.prediction_time[stay] + places_in_runs(lengths)), stay


def label_days(stays: Variables, endings: Endings, flow: Flow, daily: Daily) -> tuple[Variables, Flags]:
    """The days on which the kept patients were still in hospital, and whether the event followed in the window."""
    study = stays.site.study
    remaining = np.round(endings.time / PER_DAY[study.outcome.unit], 8)
    days, stay = _days(stays, np.where(flow.kept, np.ceil(remaining), 0))
    hours = np.round(24 * (remaining[stay] - (days.prediction_time - stays.prediction_time[stay])), 5)
    event, (opens, closes) = endings.status[stay] == "event", daily.hours
    in_window = (hours >= opens) & (hours <= closes)

    day_flow = Flow(len(days), stays.site.notes, DAYS_LEFT_OUT)
    if daily.labels == "paper":
        day_flow.leave_out(~in_window, f"the stay did not end {opens:g} to {closes:g} hours later")
    # Such a day is neither a case of the outcome nor a safe day.
    day_flow.leave_out(event & (hours < opens), f"the event came within {opens:g} hours")
    place = np.zeros(len(days), np.int64)
    place[day_flow.kept] = places_in_runs(np.bincount(stay[day_flow.kept]))
    day_flow.leave_out(place >= study.rows_per_patient, f"beyond a patient's first {study.rows_per_patient}")
    kept = day_flow.kept
    flow.leave_out(np.bincount(stay[kept], minlength=len(stays)) == 0, "no day to label")
    return Variables(stays.site, days.index[kept], days.prediction_time[kept]), (event & in_window)[kept]


def days_to_score(stays: Variables) -> Variables:
    """Up to the end of the stay. Where that is not known, up to the first row that sees the last measurement."""
    outcome = stays.site.study.outcome
    counts = np.ceil(np.round(stays.last_measured() - stays.prediction_time, 8)) + 1
    if outcome.time is not None and stays.has(outcome.time):
        remaining = read_time(stays, outcome.time) / PER_DAY[outcome.unit] - stays.prediction_time
        counts = np.where(np.isnan(remaining), counts, np.ceil(np.round(remaining, 8)))
    return _days(stays, np.fmax(counts, 1))[0]
