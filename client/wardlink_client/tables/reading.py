"""A table as named columns of text or numbers, and errors that point into it."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from wardlink_common.arrays import Flags
from wardlink_common.errors import DataError
from wardlink_common.study.section import suggestion

TableSource = pd.DataFrame | str | PathLike[str]
_MISSING = ["", "na", "n/a", "nan", "null", "#n/a", "<na>", "."]


@dataclass(frozen=True)
class Table:
    label: str
    """How an error names the table: "Site 'north'", or a path."""
    frame: pd.DataFrame
    """Its index is the row's number as a spreadsheet shows it."""

    def column(self, name: str) -> "pd.Series[str]":
        found = int((self.frame.columns == name).sum())
        if found > 1:
            raise DataError(f"{self.label}: column '{name}' appears {found} times. Rename or remove the copies.")
        if not found:
            raise DataError(f"{self.label}: column '{name}' is missing.{suggestion(name, list(self.frame.columns))}")
        return self.frame[name]

    def text(self, name: str) -> "pd.Series[str]":
        column = self.column(name)
        return column.astype(str).str.strip().where(column.notna(), "")

    def refuse(self, name: str, rows: Flags, cause: str) -> None:
        """Raise if any of the rows is marked, quoting the first few."""
        if rows.any():
            shown = [f"row {row}: '{value}'" for row, value in self.text(name)[rows].head(3).items()]
            more = [f"and {rows.sum() - 3} more"] if rows.sum() > 3 else []
            raise DataError(f"{self.label}, column '{name}' ({', '.join(shown + more)}): {cause}")


def is_missing(text: "pd.Series[str]") -> Flags:
    return np.asarray(text.str.lower().isin(_MISSING), np.bool_)


def read_table(source: TableSource, label: str) -> Table:
    if isinstance(source, pd.DataFrame):
        frame = source.rename(columns=lambda name: str(name).strip())
        return Table(label, frame.set_axis(pd.RangeIndex(2, len(frame) + 2)))
    path = Path(source)
    try:
        cells = pd.read_csv(path, header=None, dtype=str, na_filter=False, skip_blank_lines=False, encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"{label}: cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise DataError(f"{label}: {path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise DataError(f"{label}: {path} is not a comma-separated table: {str(error).strip()}.") from error
    cells.index += 1
    frame = cells.iloc[1:].set_axis([name.strip() for name in cells.iloc[0]], axis=1)
    return Table(label, frame[(frame != "").any(axis=1)])
