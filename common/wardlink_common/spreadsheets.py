"""CSV output in which users' text stays text."""

import re

import pandas as pd

_FORMULA = re.compile(r"^(?![+-]?[\d.]+$)(?=[=+\-@\t\r])")


def _as_text(cell: object) -> object:
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gains a leading apostrophe."""
    safe: pd.DataFrame = table.apply(lambda column: column if column.dtype.kind in "fiub" else column.map(_as_text))
    return safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\n").encode()
