"""Cells as dates, in days since 1970, and as times elapsed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wardlink_client.tables.mapping import setting
from wardlink_client.tables.numbers import read_numbers
from wardlink_client.tables.table import Cells, Column, flags
from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.errors import DataError
from wardlink_common.study.outcome import PER_DAY

SECONDS = PER_DAY["seconds"]
ORDERS = ("day-first", "month-first")
_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_CLOCK = re.compile(r"[ t:,]+(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([ap]m)?\s*(z|utc|([+-]\d\d):?(\d\d)?)?$")
_ELAPSED = r"^(?P<sign>-?)(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d))?$"


def day_number(day: date) -> float:
    return float((day - date(1970, 1, 1)).days)


def _sample(column: Column) -> list[str]:
    """The first few values."""
    found = column.holding(column.cells[:20]).text().drop_null()
    return list((found if len(found) else column.text().drop_null()[:20]).to_pylist())


def looks_like_dates(column: Column) -> bool:
    return any(not np.isnan(_read_moment(text, stated=True)).all() for text in _sample(column))


def has_zone(column: Column) -> bool:
    return any(clock[5] for text in _sample(column) if (clock := _CLOCK.search(text.lower())))


def lacks_clock(column: Column, days: Floats) -> Flags:
    """Where only a date is known. A column that is midnight throughout has no times either."""
    midnight = np.floor(days) == days
    if not np.all(midnight | np.isnan(days)):
        written = column.take(np.flatnonzero(midnight)).written()
        midnight[midnight] = ~flags(pc.match_substring(written, ":"))
    return np.asarray(midnight)


def read_dates(column: Column) -> Floats:
    """NaN where the value is missing. A time with a zone is taken in UTC."""
    if pa.types.is_timestamp(column.cells.type):
        return _days(column.cells)
    with suppress(pa.ArrowException):
        if pa.types.is_string(column.cells.type):
            return _days(column.cells.cast(pa.timestamp("us")))
    with suppress(pa.ArrowInvalid):
        return _days(column.text().cast(pa.timestamp("us")))
    values, codes = column.distinct()
    _refuse_half_converted(column, values, codes)
    order = column.notation.dates
    nothing = (np.nan, np.nan)
    readings = np.array([*(_read_moment(value, stated=order is not None) for value in values), nothing])
    possible = ~np.isnan(readings[:-1])
    column.refuse(
        np.append(~possible.any(axis=1), False)[codes],
        "not a date. Write it like 2020-03-24 or 2020-03-24 14:30. A two-digit year needs 'dates' in a mapping file.",
    )
    fitting = [ORDERS.index(order)] if order else np.flatnonzero(possible.all(axis=0)).tolist()
    chosen = readings[codes, fitting[0] if fitting else 0]
    column.refuse(
        np.isnan(chosen) & (codes >= 0),
        "day and month are not in the order of the other dates, or of the mapping file.",
    )
    if len(fitting) == 2:
        choices = setting(*(f'dates = "{order}"' for order in ORDERS))
        differ = np.append(readings[:-1, 0] != readings[:-1, 1], False)
        column.refuse(differ[codes], f"ambiguous: either the day or the month may come first. {choices}")
    return np.asarray(chosen)


def read_alike(columns: Sequence[Column]) -> list[Floats]:
    """Dates that are to be subtracted. A local clock less one in UTC would be hours off."""
    days = [read_dates(column) for column in columns]
    timed = {has_zone(column): column for column, own in zip(columns, days, strict=True) if (own % 1 > 0).any()}
    if len(timed) > 1:
        raise mixed_zones(*timed.values())
    return days


def mixed_zones(one: Column, other: Column) -> DataError:
    return DataError(f"{one.label}: only one of '{one.name}' and '{other.name}' has a time zone. Make them alike.")


def _refuse_half_converted(column: Column, values: list[str], codes: Integers) -> None:
    """Excel, set to the other order, swaps day and month wherever it can, and leaves the other dates as text."""
    converted = [found for value in values if (found := re.match(r"\d{4}-(\d\d)-(\d\d)", value))]
    if any(found[1] != found[2] for found in converted) and all(int(found[2]) <= 12 for found in converted):
        left = np.array([*(bool(re.match(r"\d\d?[/.-]\d\d?[/.-]", value)) for value in values), False])
        column.refuse(
            left[codes], "a spreadsheet may have swapped day and month in the other dates. Export them again."
        )


def read_elapsed(column: Column, unit: str) -> Floats:
    """In days."""
    if unit != "hh:mm":
        return read_numbers(column) / PER_DAY[unit]
    values, codes = column.distinct()
    parts = pc.extract_regex(pa.array(values, pa.string()), _ELAPSED).to_pylist()
    days = [
        np.nan
        if part is None
        else (-1 if part["sign"] else 1) * _seconds(part["hours"], part["minutes"], part["seconds"]) / SECONDS
        for part in parts
    ]
    elapsed = np.array([*days, np.nan])[codes]
    column.refuse(np.isnan(elapsed) & (codes >= 0), "not hours and minutes, such as 26:30.")
    return elapsed


def days_between(start: Floats, end: Floats) -> Floats:
    """To the millisecond, so that equal spans are equal numbers whatever their dates."""
    return np.asarray(np.round((end - start) * SECONDS, 3) / SECONDS)


def _days(timestamps: Cells) -> Floats:
    micros = timestamps.cast(pa.timestamp("us", timestamps.type.tz), safe=False).cast(pa.int64())
    return np.asarray(micros.to_numpy(zero_copy_only=False) / (SECONDS * 1e6), np.float64)


def _seconds(hours: str | int, minutes: str | None, seconds: str | None) -> float:
    return int(hours) * 3600 + int(minutes or 0) * 60 + float((seconds or "0").replace(",", "."))


def _read_moment(text: str, stated: bool) -> tuple[float, float]:
    """Its value if the day comes first, and if the month does. NaN for a reading that is impossible."""
    text, seconds = text.lower(), 0.0
    if clock := _CLOCK.search(text):
        hour = int(clock[1]) % 12 + 12 * (clock[4] == "pm") if clock[4] else int(clock[1])
        text, seconds = text[: clock.start()], _seconds(hour, clock[2], clock[3])
        if seconds > SECONDS or int(clock[2]) > 59:
            return np.nan, np.nan
        if clock[6]:
            seconds -= (-1 if clock[6][0] == "-" else 1) * _seconds(clock[6][1:], clock[7], None)
    day_first, month_first = _read_day(text, stated)
    return day_first + seconds / SECONDS, month_first + seconds / SECONDS


@lru_cache(maxsize=2**16)
def _read_day(text: str, stated: bool) -> tuple[float, float]:
    text = re.sub(r"^((?:19|20|21)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", text)
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", "", text)
    numbers, words = re.findall(r"\d+", text), re.findall("[a-z]+", text)
    months = [
        str(number)
        for number, name in enumerate(_MONTHS, 1)
        for word in words
        if len(word) > 2 and name.startswith(word)
    ]
    if len(months) != len(words) or len(months) > 1 or len(numbers) + len(months) != 3:
        return np.nan, np.nan
    first, middle, last = (numbers[0], months[0], numbers[1]) if months else numbers
    if len(first) == 4:
        return (_day(first, middle, last),) * 2
    if len(last) == 2 and (stated or months):  # the latest year that is not in the future
        last = str(date.today().year - (date.today().year - int(last)) % 100)
    return _day(last, middle, first), _day(last, middle, first) if months else _day(last, first, middle)


def _day(year: str, month: str, day: str) -> float:
    try:
        return day_number(date(int(year), int(month), int(day))) if len(year) == 4 else np.nan
    except (ValueError, OverflowError):
        return np.nan
