"""CSV output in which users' text stays text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"^(?![+-]?[\d.]+$)(?=[=+\-@\t\r])")


def as_text(cell: object) -> object:
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gains a leading apostrophe."""
    safe: pd.DataFrame = table.apply(lambda column: column if column.dtype.kind in "fiub" else column.map(as_text))
    return safe.rename(columns=as_text).to_csv(index=False, lineterminator="\n").encode()
