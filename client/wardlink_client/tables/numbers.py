"""Cells as numbers, however they are written."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wardlink_client.tables.labels import FORMULA_ERRORS, YES_NO
from wardlink_client.tables.mapping import setting
from wardlink_client.tables.table import Cells, Column
from wardlink_common.arrays import Flags, Floats

_OTHER = {".": ",", ",": "."}
_SWAP = str.maketrans(_OTHER)
_WITH_POINT = re.compile(r"[+-]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d+)?|[+-]?inf(inity)?", re.ASCII)
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([ '\u2019]\d{3})+([.,]\d*)?")
_BOUND = re.compile(r"(<=|>=|[<>≤≥])\s*")


def _readings(text: str) -> dict[str, float]:
    """The value under each decimal mark with which the text is a number."""
    text = text.lstrip("'").replace("\u2212", "-")
    if _SPACED_THOUSANDS.fullmatch(text):
        text = re.sub("[ '\u2019]", "", text)
    forms = {".": text, ",": text.translate(_SWAP)}
    return {mark: float(form.replace(",", "")) for mark, form in forms.items() if _WITH_POINT.fullmatch(form)}


def usual_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark, if the cells show one and only one."""
    found = (_readings(cell.strip()) for cell in cells if "." in cell or "," in cell)
    marks = {mark for readings in found if len(readings) == 1 for mark in readings}
    return marks.pop() if len(marks) == 1 else None


def mostly_numbers(values: Sequence[str]) -> bool:
    """Whether the rest are more likely mistakes than categories."""
    return 2 * sum(bool(_readings(value)) for value in values) > len(values)


def read_numbers(column: Column, advice: str = "") -> Floats:
    """NaN where the value is missing."""
    values = _read_plain(column)
    if values is None:
        values = _read_spelt(column, advice)
    column.refuse(np.isinf(values), "not a finite number.")
    return values


def _read_plain(column: Column) -> Floats | None:
    mark = column.notation.decimal or column.notation.usual_decimal
    may_be_clean = column.is_numeric or (mark == "." and pa.types.is_string(column.cells.type))
    if may_be_clean and (clean := _cast(column.cells)) is not None:
        return clean
    cells = column.text()
    if mark != ".":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".") if mark else cells
    return _cast(cells)


def _cast(cells: Cells) -> Floats | None:
    try:
        return np.array(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False), np.float64)
    except pa.ArrowInvalid:
        return None


@dataclass
class _Marks:
    """What a column's unambiguous values show of the two marks."""

    decimal: set[str] = field(default_factory=set)
    grouping: set[str] = field(default_factory=set)

    def see(self, text: str, mark: str) -> None:
        self.decimal.update({mark} & set(text))
        self.grouping.update({_OTHER[mark]} & set(text))

    def settle(self, text: str, usual: str | None) -> str | None:
        """The decimal mark for a value such as 1,234."""
        written = "," if "," in text else "."
        if written in self.grouping:
            return None if written in self.decimal else _OTHER[written]
        return written if (self.decimal or set(usual or "")) == {written} else None


def _read_spelt(column: Column, advice: str) -> Floats:
    distinct, codes = column.distinct()
    texts = [unicodedata.normalize("NFKC", text).casefold() for text in distinct]

    def rows(marked: Iterable[object]) -> Flags:
        return np.array([*map(bool, marked), False])[codes]

    bounds = [_BOUND.match(text) for text in texts]
    found = [_readings(text[bound.end() :] if bound else text) for text, bound in zip(texts, bounds, strict=True)]
    marks = _Marks()
    for text, readings in zip(texts, found, strict=True):
        if len(readings) == 1:
            marks.see(text, *readings)
    only_flags = all(readings.get(".", -1) in (0, 1) for readings in found if readings)
    values, doubtful = np.full(len(texts) + 1, np.nan), np.zeros(len(texts), np.bool_)
    for position, (text, readings) in enumerate(zip(texts, found, strict=True)):
        if len(set(readings.values())) > 1:
            mark = column.notation.decimal or marks.settle(text, column.notation.usual_decimal)
            values[position], doubtful[position] = readings[mark or "."], mark is None
        elif readings or (only_flags and text in YES_NO):
            values[position] = next(iter(readings.values())) if readings else YES_NO[text]
    failed = rows(text in FORMULA_ERRORS for text in texts)
    column.refuse(
        rows(np.isnan(values[:-1])) & ~failed,
        f"text where a number is expected. If it means 'not known', list it under 'missing' in a mapping file.{advice}",
    )
    choices = setting('decimal = "."', 'decimal = ","')
    column.refuse(rows(doubtful), f"ambiguous: the mark may be a decimal mark or a thousands separator. {choices}")
    column.note(failed, "a spreadsheet's error, treated as missing")
    column.note(rows(bounds), "written as a bound, read as the bound itself")
    return values[codes]
