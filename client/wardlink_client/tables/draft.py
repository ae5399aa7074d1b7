"""A first study file, drafted from one table. It quotes no value of a patient, only the names of categories."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import tomli_w

from wardlink_client.tables.dates import looks_like_dates
from wardlink_client.tables.labels import yes_no_spelling
from wardlink_client.tables.numbers import mostly_numbers, read_numbers
from wardlink_client.tables.table import Column, Table
from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.errors import DataError
from wardlink_common.headings import heading
from wardlink_common.study.features import spelling

MOST_LEVELS = 12
FEWEST_TO_JUDGE = 10
TOO_GOOD = 0.95
# Each is searched for in a column's name, and the earlier of several patterns wins.
_ID = r"id$|^id\b|\b(mrn|ssn|nhs|accession|record|subject|encounter)\b"
_NOT_ID = r"(acid|oid|lipid|fluid|valid|morbid|covid|rapid)$"
_EVENT = (r"died|death|dead|mortal|expired|deceased", r"event|outcome|status", r"label|target|disease")
_TIME = (r"^(time|days|t)$|futime|follow|surv|time to|days to|\bos\b", r"time$|\bdays\b")
_LATER = r"discharg|died|death|dead\b|mortal|expired|deceased|outcome|surviv|censor|\blos\b|length of stay|follow"
_SITE = r"^(site|hospital|cent(re|er)|inst(itution)?|region)( ?(id|name|code))?$"
_DEATH = r"dead|died|death|expired|deceased"


@dataclass(frozen=True)
class Draft:
    text: str
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class _Seen:
    column: Column
    levels: list[str]
    codes: Integers
    numbers: Floats | None

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_unique(self) -> bool:
        return len(self.levels) == len(self.codes)

    def named(self, pattern: str) -> bool:
        return bool(re.search(pattern, heading(re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", " ", self.name))))

    @property
    def named_like_id(self) -> bool:
        return self.named(_ID) and not self.named(_NOT_ID)

    @property
    def counts_rows(self) -> bool:
        return self.is_unique and self.numbers is not None and bool(np.all(np.diff(np.sort(self.numbers)) == 1))


def _see(column: Column) -> _Seen:
    (values, codes), numbers = column.distinct(), None
    with suppress(DataError):
        numbers = read_numbers(column)
    if numbers is not None and len(values) > MOST_LEVELS:  # a measurement: its spellings decide nothing
        return _Seen(column, values, codes, numbers)
    _, first, merged = np.unique([spelling(value) for value in values], return_index=True, return_inverse=True)
    return _Seen(column, [values[position] for position in first], np.append(merged, -1)[codes], numbers)


def draft_study(
    table: Table,
    name: str,
    id_column: str | None = None,
    event_column: str | None = None,
    time_column: str | None = None,
) -> Draft:
    """The three columns are guessed where they are not given."""
    if not len(table):
        raise DataError(f"{table.label} has no rows.")
    seen = {own: _see(table.column(own)) for own in table.names if own}

    def choose(given: str | None, candidates: list[_Seen]) -> _Seen | None:
        return seen[table.column(given).name] if given else next(iter(candidates), None)

    columns = list(seen.values())
    ids = sorted(
        (one for one in columns if one.named_like_id and not one.named(_SITE)), key=lambda one: -len(one.levels)
    )
    unique = [one for one in columns if one.counts_rows or (one.is_unique and one.numbers is None)]
    identity = choose(id_column, ids + unique)
    event = choose(
        event_column, [one for hint in _EVENT for one in columns if one.named(hint) and len(one.levels) == 2]
    )
    spans = [one for one in columns if one.numbers is not None and len(one.levels) > 2]
    time = choose(time_column, [one for hint in _TIME for one in spans if one.named(hint)])

    warnings: list[str] = []
    lines = [
        "# A draft. Check every line, and give each laboratory value its unit and a plausible range.",
        _line("name", name),
    ]
    lines.append(_line("id", identity.name) if identity else '# id = "COLUMN"')
    if identity is None:
        warnings.append("No column looks like the id. Name it as 'id'.")
    elif len(identity.levels) < np.sum(identity.codes >= 0):
        warnings.append(f"Ids repeat in '{identity.name}'. Set 'rows_per_patient' or 'earliest_by'.")
    lines += ["", "[outcome]", *_outcome_lines(event, time, warnings), "", "[features]"]
    for one in columns:
        if all(one is not taken for taken in (identity, event, time)):
            lines.append(_feature_line(one, event, time, warnings))
    return Draft("\n".join(lines) + "\n", tuple(warnings))


def _outcome_lines(event: _Seen | None, time: _Seen | None, warnings: list[str]) -> list[str]:
    lines = [
        _line("kind", "survival" if time else "binary"),
        _line("event", event.name) if event else '# event = "COLUMN"',
    ]
    if event is None:
        warnings.append("No column looks like the outcome. Name it as 'event'.")
    elif not set(map(yes_no_spelling, event.levels)) <= {"0", "1"}:
        deaths = [level for level in event.levels if re.search(_DEATH, level.lower())]
        lines.append(
            _line("positive", deaths[0]) if len(deaths) == 1 else "# positive = VALUE  # the value that marks the event"
        )
        warnings += [f"Say which value of '{event.name}' marks the event, as 'positive'."] if len(deaths) != 1 else []
    if time is not None:
        warnings.append("Choose 'no_event', and check 'horizon'.")
        lines += [
            _line("time", time.name),
            "horizon = 28  # when risk is reported, in the unit of the time column",
            "# Choose one. The wrong one changes every risk.",
            '# no_event = "event-free"  # known not to have the event by the horizon: discharged alive, say',
            '# no_event = "censored"  # follow-up was lost',
        ]
    return lines


def _feature_line(one: _Seen, event: _Seen | None, time: _Seen | None, warnings: list[str]) -> str:
    flaw = _why_unusable(one)
    is_category = flaw is None and one.numbers is None
    entry = f"{{ levels = [{', '.join(map(_value, one.levels))}] }}" if is_category else "{}"
    if doubt := flaw or _why_leaking(one, event, time):
        warnings.append(f"'{one.name}' is left out: {doubt}.")
        return f"# {_key(one.name)} = {entry}  # {doubt}"
    return f"{_key(one.name)} = {entry}"


def _why_unusable(one: _Seen) -> str | None:
    if one.named(_SITE):
        return "it seems to name the site"
    if one.named_like_id or (one.counts_rows and len(one.codes) > 2 * MOST_LEVELS):
        return "it is likely an id"
    if len(one.levels) < 2:
        return "it is constant or empty"
    if one.numbers is not None:
        return None
    if looks_like_dates(one.column):
        return "it holds dates" + (", which may leak the outcome" if one.named(_LATER) else "")
    if mostly_numbers(one.levels):
        return "it holds numbers, but some cells are text or ambiguous"
    if len(one.levels) > min(MOST_LEVELS, np.sum(one.codes >= 0) / 3):
        return "it is free text, or likely an id"
    return None


def _why_leaking(one: _Seen, event: _Seen | None, time: _Seen | None) -> str | None:
    if one.named(_LATER):
        return "by its name, it may leak the outcome"
    if event is not None and len(event.levels) == 2:
        known = event.codes >= 0
        outcome = event.codes[known] == 1
        values = (
            one.numbers[known]
            if one.numbers is not None
            else pd.Series(outcome).groupby(one.codes[known]).transform("mean").to_numpy()
        )
        if _separates((one.codes[known] < 0).astype(np.float64), outcome):
            return "whether it is recorded leaks the outcome"
        if _separates(values, outcome):
            return "alone it predicts the outcome almost perfectly, so it may leak it"
    if (
        time is not None
        and time.numbers is not None
        and one.numbers is not None
        and _follows(one.numbers, time.numbers)
    ):
        return "it follows the time column, so it may leak the outcome"
    return None


def _ranks(values: Floats) -> Floats:
    """Equal values share their mean rank."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[place])


def _follows(values: Floats, time: Floats) -> bool:
    """By Spearman's correlation."""
    known = ~np.isnan(values) & ~np.isnan(time)
    if known.sum() < 2 * FEWEST_TO_JUDGE:
        return False
    own, other = (_ranks(column[known]) - (known.sum() + 1) / 2 for column in (values, time))
    return bool(abs(own @ other) > TOO_GOOD * np.sqrt((own @ own) * (other @ other)))


def _separates(values: Floats, outcome: Flags) -> bool:
    """By the area under the ROC curve."""
    known = ~np.isnan(values)
    outcome, ranks = outcome[known], _ranks(values[known])
    cases, others = outcome.sum(), (~outcome).sum()
    if min(cases, others) < FEWEST_TO_JUDGE:
        return False
    return bool(abs((ranks[outcome].mean() - (cases + 1) / 2) / others - 0.5) > TOO_GOOD - 0.5)


def _line(key: str, value: str) -> str:
    return tomli_w.dumps({key: value}).strip()


def _key(name: str) -> str:
    return _line(name, "").removesuffix(' = ""')


def _value(text: str) -> str:
    return _line("key", text).removeprefix("key = ")
