"""A file or a DataFrame as a table. A file's content tells its format, not its name."""

import gzip
import io
import zlib
from collections.abc import Collection
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wardlink_client.tables import limits
from wardlink_client.tables.delimited import read_delimited, to_utf8
from wardlink_client.tables.mapping import Format
from wardlink_client.tables.table import Cells, Column, Table, flags
from wardlink_common.arrays import Flags
from wardlink_common.errors import DataError

TableSource = pd.DataFrame | str | PathLike[str]
_TOTALS = ("total", "totals", "grand total", "sum")


def read_table(source: TableSource, label: str, stated: Format | None = None, wanted: Collection[str] = ()) -> Table:
    """`wanted` are names that the header is likely to hold."""
    stated = stated or Format()
    table = (
        _from_frame(source, label)
        if isinstance(source, pd.DataFrame)
        else _from_file(Path(source), label, stated, wanted)
    )
    table = replace(
        table, notation=replace(table.notation, decimal=stated.decimal, dates=stated.dates, missing=stated.missing)
    )
    columns = list(table.columns)
    for name in stated.fill_down:
        column = table.column(name)
        columns[table.position(name)] = pc.fill_null_forward(column.blanking(column.missing()).cells)
    return replace(table, columns=tuple(columns))


def _from_file(path: Path, label: str, stated: Format, wanted: Collection[str]) -> Table:
    content = _read_bytes(path, label)
    if content.startswith(b"PAR1"):
        return _from_parquet(content, label)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{label}: {path} is an old or password-protected Excel file. Save it as .xlsx or CSV.")
    if content.startswith(b"PK\x03\x04"):
        from wardlink_client.tables.workbook import read_workbook  # openpyxl is slow to import

        return _without_filler(read_workbook(content, label, stated, wanted))
    content = to_utf8(content, stated.encoding, label)
    return _without_filler(read_delimited(content, label, stated, wanted))


def _read_bytes(path: Path, label: str) -> bytes:
    try:
        limits.check_limit(label, path.stat().st_size, limits.FILE_BYTES, "bytes a file")
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.FILE_BYTES + 1)
            limits.check_limit(label, len(content), limits.FILE_BYTES, "bytes a file, unpacked")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{label}: {path} is a damaged or incomplete gzip file.") from error
    except OSError as error:
        raise DataError(f"{label}: cannot read {path}: {error.strerror}.") from error
    return content


def _is_blank(cells: Cells) -> Flags:
    return ~flags(pc.and_not(pc.not_equal(cells, ""), pc.utf8_is_space(cells)))


def _without_filler(table: Table) -> Table:
    """Empty rows go. A row of totals would pass for a patient."""
    empty = np.flatnonzero(_is_blank(table.columns[0])) if table.columns else np.arange(0)
    for cells in table.columns[1:]:
        if len(empty):
            empty = empty[_is_blank(cells.take(empty))]
    if len(empty):
        table = table.take(np.delete(np.arange(len(table)), empty))
    for name, cells in zip(table.names[:2], table.columns[:2], strict=False):
        if len(cells) > 1 and (cells[-1].as_py() or "").strip(" :").lower() in _TOTALS:
            last = np.arange(len(cells)) == len(cells) - 1
            Column(table.label, name, cells, table.rows).refuse(last, "this is a row of totals. Delete it.")
    return table


def _from_parquet(content: bytes, label: str) -> Table:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        limits.check_shape(label, about.num_rows, about.num_columns)
        limits.check_limit(label, about.num_rows * about.num_columns, 2 * limits.COHORT_CELLS, "cells a file")
        parsed = file.read(use_threads=False)
        columns = tuple(_plain(column.combine_chunks()) for column in parsed.columns)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{label}: the Parquet file is damaged or incomplete.") from error
    return Table(label, tuple(parsed.column_names), columns, np.arange(len(parsed)) + 2)


def _from_frame(frame: pd.DataFrame, label: str) -> Table:
    limits.check_shape(label, *frame.shape)
    columns = tuple(_from_series(series) for _, series in frame.items())
    return Table(label, tuple(str(name).strip() for name in frame.columns), columns, np.arange(len(frame)) + 2)


def _from_series(series: "pd.Series[Any]") -> Cells:
    try:
        cells = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # cells of several types
        cells = pa.array(series.astype(str).to_numpy(), mask=series.isna().to_numpy())
    return _plain(cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells)


def _plain(cells: Cells) -> Cells:
    if pa.types.is_duration(cells.type):  # a bare count of nanoseconds would pass for days
        return pc.binary_join_element_wise(cells.cast(pa.string()), cells.type.unit, " ")
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
