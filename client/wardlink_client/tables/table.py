"""A table as named columns of cells, and errors that point into it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wardlink_client.tables.notes import Notes
from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.errors import DataError
from wardlink_common.headings import PADDING, heading
from wardlink_common.study.features import Level
from wardlink_common.study.section import suggestion

Cells = Any
"""A pyarrow array."""

ROWS_QUOTED = 5
_MARKERS = [
    "na",
    "n/a",
    "n.a.",
    "nan",
    "nat",
    "null",
    "<na>",
    "#n/a",
    "missing",
    "\\n",
    ".",
    "?",
    "-",
    "--",
    "\u2013",
    "\u2014",
]
_MISSING = pa.array(
    sorted({"", "NaN", "NaT", *_MARKERS, *map(str.upper, _MARKERS), *map(str.title, _MARKERS)}), pa.string()
)


def flags(cells: Cells) -> Flags:
    return np.asarray(cells.fill_null(False).to_numpy(zero_copy_only=False), np.bool_)


@dataclass(frozen=True)
class Notation:
    """How a table writes its values."""

    decimal: str | None = None
    """As the mapping file states it."""
    usual_decimal: str | None = "."
    """As the table's own cells show it."""
    dates: str | None = None
    missing: tuple[Level, ...] = ()


@dataclass(frozen=True)
class Column:
    label: str
    name: str
    cells: Cells
    rows: Integers
    """Each cell's row, as a spreadsheet numbers it."""
    notation: Notation = Notation()
    variable: str = ""
    """The study's name for it. Tallies use this, never the site's."""
    notes: Notes = field(default_factory=Notes)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def is_numeric(self) -> bool:
        return bool(pa.types.is_floating(self.cells.type) or pa.types.is_integer(self.cells.type))

    def holding(self, values: Floats | Sequence[str | None] | Cells) -> Self:
        return replace(self, cells=values if isinstance(values, pa.Array) else pa.array(values, from_pandas=True))

    def take(self, positions: Integers) -> Self:
        """A position of -1 gives an empty cell."""
        if len(positions) == len(self) and np.all(positions[1:] > positions[:-1]) and np.all(positions[:1] == 0):
            return self
        absent = positions < 0
        cells = self.cells.take(pa.array(positions, mask=absent))
        return replace(
            self, cells=cells, rows=np.append(self.rows, 0)[positions] if absent.any() else self.rows[positions]
        )

    def blanking(self, rows: Flags) -> Self:
        return self.holding(pc.if_else(rows, pa.scalar(None, self.cells.type), self.cells)) if rows.any() else self

    def written(self) -> Cells:
        try:
            return pc.utf8_trim(self.cells.cast(pa.string()), PADDING)
        except pa.ArrowException as error:
            raise DataError(
                f"{self.label}, column '{self.name}': cells of type {self.cells.type} cannot be read."
            ) from error

    def text(self) -> Cells:
        """Null where the cell is empty or holds one of the usual markers for that."""
        written = self.written()
        missing = pc.is_in(written, _MISSING)
        return pc.if_else(missing, pa.scalar(None, pa.string()), written) if missing.true_count else written

    def distinct(self, keep_markers: bool = False) -> tuple[list[str], Integers]:
        """The different values as text, and each row's position among them: -1 where it is missing."""
        if pa.types.is_floating(self.cells.type):
            encoded = pc.dictionary_encode(self.blanking(flags(pc.is_nan(self.cells))).cells)
            values = [f"{value:.0f}" if value.is_integer() else repr(value) for value in encoded.dictionary.to_pylist()]
            return values, encoded.indices.fill_null(-1).to_numpy().astype(np.int64)
        # Twice, so that a long column's few spellings are cleaned only once.
        raw = pc.dictionary_encode(self.cells if pa.types.is_string(self.cells.type) else self.written())
        spellings = self.holding(raw.dictionary)
        cleaned = pc.dictionary_encode(spellings.written() if keep_markers else spellings.text())
        return cleaned.dictionary.to_pylist(), cleaned.indices.take(raw.indices).fill_null(-1).to_numpy().astype(
            np.int64
        )

    def strings(self) -> tuple[str, ...]:
        """Empty where the value is missing."""
        values, codes = self.distinct()
        return tuple(np.array([*values, ""], object)[codes])

    def missing(self) -> Flags:
        return flags(self.cells.is_null(nan_is_null=True) if self.is_numeric else self.text().is_null())

    def place(self, rows: Flags) -> str:
        first = self.take(np.flatnonzero(rows)[:ROWS_QUOTED])
        values = first.written().fill_null("").to_pylist()
        shown = [f"row {row}: '{value[:60]}'" for row, value in zip(first.rows, values, strict=True)]
        more = [f"and {rows.sum() - ROWS_QUOTED} more"] if rows.sum() > ROWS_QUOTED else []
        return f"{self.label}, column '{self.name}' ({', '.join(shown + more)})"

    def refuse(self, rows: Flags, cause: str) -> None:
        """Raise if any of the rows is marked, quoting the first few."""
        if rows.any():
            raise DataError(f"{self.place(rows)}: {cause}")

    def note(self, rows: Flags, change: str) -> None:
        place = self.place(rows) if rows.any() else ""
        self.notes.count(f"{self.variable}: {change}", rows.sum(), f"{self.label} {self.name}", place)


@dataclass(frozen=True, eq=False)
class Table:
    label: str
    """How an error names the table: "Site 'north'", or a path."""
    names: tuple[str, ...]
    columns: tuple[Cells, ...]
    rows: Integers
    notation: Notation = Notation()

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(heading(name), []).append(position)
        return positions

    def has(self, name: str) -> bool:
        return heading(name) in self._positions

    def position(self, name: str) -> int:
        if not self.has(name):
            raise DataError(f"{self.label}: column '{name}' is missing.{suggestion(name, list(self.names))}")
        alike = self._positions[heading(name)]
        found = [position for position in alike if self.names[position] == name] or alike
        if len(found) > 1:
            raise DataError(f"{self.label}: column '{name}' appears {len(found)} times. Rename or remove the copies.")
        return found[0]

    def column(self, name: str) -> Column:
        position = self.position(name)
        return Column(self.label, self.names[position], self.columns[position], self.rows, self.notation)

    def take(self, positions: Integers) -> "Table":
        wanted = pa.array(positions, pa.int64())
        return replace(self, columns=tuple(cells.take(wanted) for cells in self.columns), rows=self.rows[positions])


def stack(tables: Sequence[Table]) -> Table:
    """The columns that all the tables have."""
    first = tables[0]
    names = tuple(name for name in first.names if name and all(table.has(name) for table in tables))
    columns = tuple(pa.concat_arrays([table.column(name).written() for table in tables]) for name in names)
    notation = first.notation if len({table.notation for table in tables}) == 1 else Notation(usual_decimal=None)
    return Table(first.label, names, columns, np.concatenate([table.rows for table in tables]), notation)
