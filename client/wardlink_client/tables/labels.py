"""Cells as ids and categories."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wardlink_client.tables.table import Column, flags
from wardlink_common.arrays import Flags, Integers
from wardlink_common.study.features import Level, spelling

YES_NO = dict.fromkeys(["0", "no", "n", "false", "f", "nein", "falsch", "non", "faux"], 0) | dict.fromkeys(
    ["1", "yes", "y", "true", "t", "ja", "wahr", "oui", "vrai", "si", "sí"], 1
)
FORMULA_ERRORS = {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
LONGEST_ID = 200


def yes_no_spelling(value: object) -> str:
    return str(YES_NO.get(spelling(value), spelling(value)))


def distinct_ids(column: Column) -> tuple[list[str], Integers]:
    """Ids are text, and keep their leading zeros. A spreadsheet's 12.0 is 12."""
    values, codes = column.distinct()
    return [text[:-2] if text.endswith((".0", ",0")) and text[:-2].isdecimal() else text for text in values], codes


def read_ids(column: Column) -> tuple[str, ...]:
    values, codes = distinct_ids(column)
    column.refuse(codes < 0, "every row needs an id. A row of units, notes or totals must be deleted.")
    too_long = np.array([len(value) > LONGEST_ID for value in values], np.bool_)
    column.refuse(too_long[codes], f"an id may have at most {LONGEST_ID} characters.")
    return tuple(np.array(values, object)[codes])


def rows_by_site(column: Column, wanted: Flags) -> dict[str, Integers]:
    """The rows of each site that has a wanted one. Neither case nor a number's form tells sites apart."""
    values, codes = distinct_ids(column)
    values = ["" if value.lower() in FORMULA_ERRORS else unicodedata.normalize("NFKC", value) for value in values]
    if all(re.fullmatch(r"([\d.]+(e\+\d+)?)?", value, re.IGNORECASE) for value in values):
        values = [value if value.isdigit() else spelling(value) for value in values]
    spelt = {value.casefold(): value for value in sorted(values, reverse=True)}
    names, merged = np.unique([*(spelt[value.casefold()] for value in values), ""], return_inverse=True)
    site = merged[codes]  # the empty name sorts first
    column.refuse((site == 0) & wanted, "every row needs a site. A row of units or notes must be deleted.")
    rows = np.split(np.argsort(site, kind="stable"), np.cumsum(np.bincount(site, minlength=len(names))))
    return {str(names[number]): rows[number] for number in np.unique(site[wanted])}


def match_levels(column: Column, levels: Sequence[Level]) -> Integers:
    """Each row's position among the levels, or -1. A level may be spelt 'NA'."""
    spell = yes_no_spelling if set(map(yes_no_spelling, levels)) <= {"0", "1"} else spelling
    positions = {spell(level): position for position, level in enumerate(levels)}
    exact = {spelling(level): position for position, level in enumerate(levels)}
    values, codes = column.distinct(keep_markers=True)
    if (column.notation.decimal or column.notation.usual_decimal) == ",":
        values = [re.sub(r"^(\d+),(\d+)$", r"\1.\2", value) for value in values]
    found = [exact.get(spelling(value), positions.get(spell(value), -1)) for value in values]
    return np.array([*found, exact.get("", -1)], np.int64)[codes]


def read_levels(column: Column, levels: Sequence[Level]) -> Integers:
    """-1 where the value is missing."""
    codes = match_levels(column, levels)
    listed = ", ".join(f"'{level}'" for level in levels)
    cause = f"not one of the study's values ({listed}). A mapping file can map it under 'levels', or call it 'missing'."
    column.refuse((codes < 0) & ~column.missing(), cause)
    return codes


def holds_code(column: Column, codes: Sequence[Level]) -> Flags:
    """Where a cell is one of a site's own codes for a missing value. -1 also matches -1.0 and -1,00."""
    patterns = []
    for code in map(spelling, codes):
        if re.fullmatch(r"-?\d+(\.\d+)?", code):
            patterns.append(code.replace(".", "[.,]") + ("0*" if "." in code else "([.,]0*)?"))
        else:
            patterns.append("".join(f"\\x{{{ord(letter):x}}}" for letter in code))
    return flags(pc.match_substring_regex(column.written(), f"^({'|'.join(patterns)})$", ignore_case=True))


def recode(column: Column, levels: Mapping[str, Level]) -> Column:
    """A value that is not listed stays as it is."""
    positions = match_levels(column, list(levels))
    renamed = pa.array(map(str, levels.values()), pa.string()).take(pa.array(positions, mask=positions < 0))
    return column.holding(pc.coalesce(renamed, column.written()))
