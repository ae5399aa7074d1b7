"""Which of a patient's scans may be used, and in what order of preference."""

import math
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

from wardlink_client.images.dicom_files import DicomFacts, dicom_facts
from wardlink_client.images.reading import check_present
from wardlink_client.scans.listing import Listed
from wardlink_common.errors import DataError
from wardlink_common.study.images import Scan, Xray

UNREADABLE = "unreadable"
UNDATED = "time unknown"
OUTSIDE = "outside the window"
NOT_FRONTAL = "not a frontal view"
REJECTED = "rejected by staff"
REJECT = "reject"
"""Written in place of a mask."""

_FRONTAL = re.compile(r"(?!.*(lat|obl|decub))(a\W?p|p\W?a|frontal|antero.?posterior|postero.?anterior)(?![a-z])", re.I)
_SECOND = 1 / 86_400
_NEEDS_A_ZONE = "Admissions have a time zone, so list the scan's `time` with one, or its `hours` after admission."

SetAside = Callable[[Listed, str, str], None]
"""Told a scan, the kind of reason, and the details."""


class Chooser:
    def __init__(self, scan: Scan, label: str, in_utc: bool) -> None:
        """`in_utc` says that admissions have a time zone. A DICOM header's time has none, so it cannot serve then."""
        self._scan, self._label, self._in_utc = scan, label, in_utc
        self._facts: Callable[[Path], DicomFacts | None] = cache(dicom_facts)

    def usable(self, scans: list[Listed], start: float, prediction_time: float, set_aside: SetAside) -> list[Listed]:
        """The latest first. `start` is the date of admission, and `prediction_time` is in days after it."""
        if math.isfinite(prediction_time) and math.isnan(start) and all(math.isnan(scan.hours) for scan in scans):
            for listed in scans:
                set_aside(listed, UNDATED, "There is no date of admission to compare its date with, and no `hours`.")
            return []
        ages = {}
        for listed in scans:
            try:
                reason, age = self._judge(listed, start, prediction_time)
            except DataError as error:
                set_aside(listed, UNREADABLE, str(error))
                continue
            if reason:
                set_aside(listed, reason, _NEEDS_A_ZONE if reason == UNDATED and self._in_utc else "")
            else:
                ages[listed] = age
        if math.isinf(prediction_time) and len({listed.path for listed in ages}) > 1:
            first, second, *_ = ages
            raise DataError(
                f"{self._label}: one patient has several scans ({first.file}, {second.file}), and the study has no "
                "`prediction_time` to choose by. Set one, or list one scan for each patient."
            )
        return sorted(ages, key=lambda listed: (ages[listed], listed.file))

    def _judge(self, listed: Listed, start: float, prediction_time: float) -> tuple[str, float]:
        """Why the scan cannot be used, if so; and its age in days at the prediction time."""
        if any(listed.detail(mask).lower() == REJECT for mask in self._scan.masks()):
            return REJECTED, 0
        age = 0.0
        if math.isfinite(prediction_time):
            age = prediction_time - self._taken(listed, start, start + prediction_time)
            if math.isnan(age):
                check_present(listed.path)  # its header may be what gives the time
                return UNDATED, age
            if not -_SECOND / 2 < age < (self._scan.window_hours or math.inf) / 24 + _SECOND / 2:
                return OUTSIDE, age
        if isinstance(self._scan, Xray):
            view = listed.detail("view") or ((facts := self._facts(listed.path)) and facts.view)
            if view and not _FRONTAL.match(view):
                return NOT_FRONTAL, age
        return "", age

    def _taken(self, listed: Listed, start: float, deadline: float) -> float:
        """In days after admission. What the site lists comes before the DICOM header."""
        if not math.isnan(listed.hours):
            return listed.hours / 24
        date = listed.date
        if math.isnan(date) and not self._in_utc and (facts := self._facts(listed.path)) and facts.acquired:
            date = (facts.acquired - datetime(1970, 1, 1)) / timedelta(days=1)
        # A scan with no time of day may have been taken at any moment until midnight.
        if date.is_integer() and not deadline.is_integer():
            date += 1 - _SECOND
        return date - start
