"""CSV and TSV files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from wardlink_client.tables.header import HEAD_ROWS, find_header
from wardlink_client.tables.limits import check_shape
from wardlink_client.tables.mapping import Format
from wardlink_client.tables.numbers import usual_decimal
from wardlink_client.tables.table import Notation, Table
from wardlink_common.errors import DataError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NOT_TEXT = "cannot be read as text. Save it as 'CSV UTF-8', or give its 'encoding' in a mapping file."
_HEAD_BYTES = 2**22
_FILLER = re.compile(r"[\s,;|\x1a]*(```\w*)?\s*")


@dataclass(frozen=True)
class _Layout:
    merit: tuple[int, int]
    separator: str
    names: list[str]
    first_row: int
    """Counted from zero."""
    first_line: int
    sample: list[list[str]]


def to_utf8(content: bytes, encoding: str | None, label: str) -> bytes:
    # With no sample to judge, the first encoding that fits wins. Judged by its look, UTF-8's "≥3" passes for cp1252.
    allowed = [encoding] if encoding else _ENCODINGS
    found = from_bytes(content, steps=1, chunk_size=0, cp_isolation=allowed, preemptive_behaviour=False).best()
    if found is None:
        raise DataError(f"{label}: {_NOT_TEXT}")
    return str(found).encode()


def read_delimited(content: bytes, label: str, stated: Format, wanted: Collection[str]) -> Table:
    """`content` is UTF-8."""
    if b"\0" in content:
        raise DataError(f"{label}: {_NOT_TEXT}")
    head = list(islice(io.StringIO(content[:_HEAD_BYTES].decode(errors="ignore"), newline=""), HEAD_ROWS))
    if not "".join(head).strip():
        raise DataError(f"{label}: the file is empty.")
    separators = [separator for separator in ",;\t|" if any(separator in line for line in head)] or [","]
    layout = max((_layout(head, separator, stated, wanted, label) for separator in separators), key=lambda at: at.merit)
    widths = Counter(len(row) for row in layout.sample if any(cell.strip() for cell in row))
    width = widths.most_common(1)[0][0] if widths else len(layout.names)
    if any(layout.names[width:]):
        width = len(layout.names)
    check_shape(label, (content.count(b"\n") or content.count(b"\r")) - layout.first_line, width)

    body = pa.py_buffer(content)[len("".join(head[: layout.first_line]).encode()) :]
    columns, rows = _parse(body, layout, width, label)
    if len(rows) and "\n" in (columns[-1][-1].as_py() or "") and content.count(b'"') % 2:
        raise DataError(f'{label}, row {rows[-1]}: a quotation mark (") is never closed.')
    mark = "." if layout.separator == "," else usual_decimal(chain(*layout.sample))
    names = (layout.names + [""] * width)[:width]
    table = Table(label, tuple(names), columns, rows, Notation(usual_decimal=mark))
    for position in range(len(layout.names), width):
        beyond = Table(label, (str(position + 1),), (columns[position],), rows).column(str(position + 1))
        beyond.refuse(~beyond.missing(), "the row has more cells than the header has names.")
    return table


def _layout(head: list[str], separator: str, stated: Format, wanted: Collection[str], label: str) -> _Layout:
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    try:
        rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    except csv.Error as error:
        raise DataError(f"{label}, line {reader.line_num}: not a table: {error}.") from error
    if stated.header is not None:
        return _Layout(
            (sum(len(row) == len(stated.header) for row in rows), 0), separator, [*stated.header], 0, 0, [*rows]
        )
    merit, position = find_header(rows, wanted)
    names = [name.strip() for name in rows[position]]
    return _Layout(merit, separator, names, position + 1, ends[position], [*rows[position + 1 :]])


def _parse(body: Any, layout: _Layout, width: int, label: str) -> tuple[tuple[Any, ...], Any]:
    if not len(body):
        return (pa.array([], pa.string()),) * width, np.zeros(0, np.int64)
    skipped: list[int] = []
    ragged: list[str] = []

    def odd_row(row: Any) -> str:
        if _FILLER.fullmatch(row.text):
            skipped.append(row.number - 1)
            return "skip"
        ragged.append(
            f"{label}, row {row.number + layout.first_row} ('{row.text[:60]}'): it has {row.actual_columns} cells, "
            f"and the table has {width}. Put quotation marks round a value that holds the separator, and delete notes."
        )
        return "error"

    names = list(map(str, range(width)))
    try:
        parsed = pyarrow.csv.read_csv(
            body,
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**22),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=odd_row,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
            memory_pool=pa.system_memory_pool(),  # Arrow's own pool spends longer in the kernel than in parsing
        )
    except pa.ArrowInvalid as error:
        raise DataError(ragged[0] if ragged else f"{label}: not a table: {str(error)[:200]}.") from error
    rows = np.arange(layout.first_row + 1, layout.first_row + 1 + len(parsed) + len(skipped))
    columns, parsed = parsed.columns, None
    for position in range(width):  # one at a time, so that the table is never held twice
        columns[position] = columns[position].combine_chunks()
    return tuple(columns), np.delete(rows, skipped) if skipped else rows
