"""Excel workbooks."""

import io
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from datetime import time, timedelta
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import openpyxl  # type: ignore[import-untyped]
import pyarrow as pa

from wardlink_client.tables import limits
from wardlink_client.tables.header import HEAD_ROWS, find_header
from wardlink_client.tables.mapping import Format, setting
from wardlink_client.tables.table import Table
from wardlink_common.errors import DataError


def read_workbook(content: bytes, label: str, stated: Format, wanted: Collection[str]) -> Table:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        limits.check_limit(label, unpacked, limits.WORKBOOK_BYTES, "bytes in an unpacked workbook")
        with warnings.catch_warnings(action="ignore"):  # about styles and other things that are not read
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            rows = list(_rows(_choose_sheet(book.worksheets, label, stated.sheet, wanted)))
    except (zipfile.BadZipFile, zlib.error, KeyError, OSError, SyntaxError, TypeError, ValueError) as error:
        raise DataError(f"{label}: not an Excel workbook, or a damaged one. Save it as .xlsx or CSV.") from error
    if not rows:
        raise DataError(f"{label}: the sheet is empty.")
    first_row = 0 if stated.header else find_header(rows[:HEAD_ROWS], wanted)[1] + 1
    columns = list(zip_longest(stated.header or rows[first_row - 1], *rows[first_row:], fillvalue=""))
    return Table(
        label,
        tuple(column[0].strip() for column in columns),
        tuple(pa.array(column[1:], pa.string()) for column in columns),
        np.arange(first_row, len(rows)) + 1,
    )


def _choose_sheet(sheets: list[Any], label: str, name: str | None, wanted: Collection[str]) -> Any:
    if name is None:
        merits = [find_header(list(islice(_rows(sheet), HEAD_ROWS)), wanted)[0] for sheet in sheets]
        best = max(merits, default=(0, 0))
        fitting = [
            sheet for sheet, merit in zip(sheets, merits, strict=True) if merit[0] == best[0] and merit[1]
        ] or sheets[:1]
    else:
        fitting = [sheet for sheet in sheets if sheet.title.strip().casefold() == name.strip().casefold()]
    if len(fitting) != 1:
        cause = f"there is no sheet '{name}'" if name else "several sheets could hold the table"
        raise DataError(f"{label}: {cause}. " + setting(*(f'sheet = "{sheet.title}"' for sheet in fitting or sheets)))
    return fitting[0]


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut the table short
    for row in sheet.iter_rows(values_only=True):
        yield ["" if cell is None else _text(cell) for cell in row]


def _text(cell: object) -> str:
    if isinstance(cell, time):
        return cell.isoformat("seconds")
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
