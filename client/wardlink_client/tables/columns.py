"""The study's columns, found in a site's tables through its mapping file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wardlink_client.tables.dates import read_alike
from wardlink_client.tables.derived import derive
from wardlink_client.tables.export import Export
from wardlink_client.tables.joins import Entries, JoinedTable, Link, pair_rows
from wardlink_client.tables.labels import holds_code, recode
from wardlink_client.tables.mapping import UNMAPPED, ColumnMap
from wardlink_client.tables.notes import Notes
from wardlink_client.tables.numbers import read_numbers
from wardlink_client.tables.table import Column, Notation
from wardlink_client.tables.units import convert, find_analyte, pair_analytes
from wardlink_common.arrays import Floats, Integers
from wardlink_common.errors import DataError
from wardlink_common.headings import heading
from wardlink_common.study import Study
from wardlink_common.study.features import Measure, spelling
from wardlink_common.study.section import suggestion
from wardlink_common.tallies import OUT_OF_RANGE

Kept = TypeVar("Kept")


class SiteColumns:
    """Unless it is said otherwise, a name is the study's, and a result has a row for each of the main table's."""

    def __init__(self, export: Export, study: Study, predicting: bool = False) -> None:
        """New patients may be few, so when `predicting` it is no sign of a mistake that none has some test."""
        self.export, self.study, self.notes, self.predicting = export, study, Notes(), predicting
        self._asked: set[str] = set()
        self._kept: dict[object, Any] = {}

    def __len__(self) -> int:
        return len(self.export.main)

    def keep(self, key: object, compute: Callable[[], Kept]) -> Kept:
        if key not in self._kept:
            self._kept[key] = compute()
        kept: Kept = self._kept[key]
        return kept

    def entry(self, name: str) -> ColumnMap:
        self._asked.add(heading(name))
        return self.export.mapping.entry(name)

    def has(self, name: str) -> bool:
        entry = self.entry(name)
        if entry.absent or entry.row_number or entry.value is not None:
            return True
        return all(map(self._holds, entry.inputs if entry.rules else entry.column or (name,)))

    def blank(self, name: str) -> Column:
        return Column(
            self.export.label,
            name,
            pa.nulls(len(self), pa.string()),
            self.export.main.rows,
            Notation(),
            name,
            self.notes,
        )

    def column(self, name: str) -> Column:
        """Where the mapping file lists several columns, the first that has a value."""
        parts = [column for column, _ in self._parts(name)]
        return parts[0] if len(parts) == 1 else parts[0].holding(pc.coalesce(*(part.text() for part in parts)))

    def _parts(self, name: str) -> list[tuple[Column, Column | None]]:
        parts = [self._per_row(entries) for entries in self.entries(name)]
        if (filler := self.entry(name).if_empty) is not None:
            empty = np.all([column.missing() for column, _ in parts], axis=0)
            self.notes.count(f"{name}: empty, and given the value that the mapping file states", empty.sum())
            parts.append((self.blank(name).holding(pa.repeat(str(filler), len(self))), None))
        return parts

    def numbers(self, name: str, measure: Measure, rows: Integers, advice: str = "") -> Floats:
        """Of these rows only, so that what is wrong with an excluded patient neither stops the study nor counts."""
        (column, units), *others = (
            (column.take(rows), None if units is None else units.take(rows)) for column, units in self._parts(name)
        )
        found = self.values(name, measure, column, units, advice)
        empty = column.missing() if others else np.zeros(0, np.bool_)
        for column, units in others:
            found = np.where(empty, self.values(name, measure, column, units, advice), found)
            empty &= column.missing()
        return found

    def values(self, name: str, measure: Measure, column: Column, units: Column | None, advice: str = "") -> Floats:
        """A column's numbers in the study's unit. One outside its range is missing, and is counted."""
        values, entry = read_numbers(column, advice), self.entry(name)

        def converted(values: Floats, source: str, target: str) -> Floats:
            analytes = pair_analytes(entry.analyte, column.name, find_analyte(measure.analyte, name))
            return convert(values, source, target, analytes, f"{column.label}, column '{column.name}'")

        if entry.unit and (measure.unit or not entry.between):
            if measure.unit is None:
                raise DataError(
                    f"{column.label}, column '{column.name}': it is in '{entry.unit}', "
                    f"but the study gives no unit for '{name}' to convert to."
                )
            values = converted(values, entry.unit, measure.unit)
        elif units is not None and measure.unit is not None:
            written, codes = units.distinct()
            units.refuse(
                (codes < 0) & ~np.isnan(values), f"a value of '{name}' has no unit. Give one in the mapping file."
            )
            for code, unit in enumerate(written):
                values[codes == code] = converted(values[codes == code], unit, measure.unit)
        return within_range(values, measure, column)

    def entries(self, name: str) -> Iterator[Entries]:
        """All the cells that the site has for a name, without its codes for 'missing' and in the study's levels."""
        entry = self.entry(name)
        for entries in self._origins(name, entry):
            column = replace(entries.column, variable=name, notes=self.notes)
            column = _without_codes(column, entry)
            yield replace(entries, column=recode(column, entry.recode) if entry.recode else column)

    def own_column(self, site_name: str, variable: str) -> Column:
        """By the site's own name. What is changed counts under the study's `variable`."""
        column = self._per_row(self._find(site_name, None, variable))[0]
        return _without_codes(replace(column, variable=variable, notes=self.notes), UNMAPPED)

    def start(self) -> Column:
        if self.study.outcome.start is not None:
            return self.column(self.study.outcome.start)
        if self.export.mapping.start is None:
            raise DataError(
                f"{self.export.label}: dates need the date of admission to count from. Name its column as 'start' in "
                "the mapping file or under the study's [outcome]. Times since admission need a 'time_unit'."
            )
        return self.own_column(self.export.mapping.start, "admission")

    @property
    def has_start(self) -> bool:
        return (self.study.outcome.start or self.export.mapping.start) is not None

    def check_unused_entries(self) -> None:
        """A mapping file may serve several studies. But a misspelt name must not lose its unit or codes in silence."""
        unmapped = self._asked - self.export.mapping.by_heading.keys()
        for name, entry in self.export.mapping.columns.items():
            if heading(name) in self._asked or not (entry.unit or entry.missing or entry.recode):
                continue
            read_unmapped = any(heading(own) in unmapped for own in entry.column)
            if read_unmapped or not (entry.column or entry.rules or entry.value is not None or self._holds(name)):
                hint = suggestion(name, sorted(self._asked))
                raise DataError(
                    f"{self.export.label}: the mapping file maps '{name}', which the study does not have.{hint}"
                )

    def _holds(self, site_name: str) -> bool:
        return self.export.main.has(site_name) or any(joined.has(site_name) for joined in self.export.joined)

    def _origins(self, name: str, entry: ColumnMap) -> list[Entries]:
        if not (entry.rules or entry.absent or entry.row_number or entry.value is not None):
            return [self._find(site_name, entry.table, name) for site_name in entry.column or (name,)]
        column = self.blank(name)
        if entry.rules:
            column = derive(entry, _OwnColumns(self, name), column, self.study, entry.unit)
        elif entry.absent:
            self.notes.count(f"{name}: not recorded at this site", len(self))
        else:
            column = column.holding(column.rows if entry.row_number else pa.repeat(str(entry.value), len(self)))
        return [Entries(column, self._every_row)]

    @cached_property
    def _every_row(self) -> Any:
        return np.arange(len(self))

    def _find(self, site_name: str, table: str | None, variable: str) -> Entries:
        """The main table comes first, then the joined ones in order; for a series, only tables with times count."""
        export, timed = self.export, variable in self.study.series
        if (
            export.main.has(site_name)
            and not (timed or export.mapping.repeated)
            and table in (None, export.mapping.table)
        ):
            return Entries(export.main.column(site_name), self._every_row)
        among = [
            joined
            for joined in export.joined
            if (joined.join.time or not timed) and table in (None, joined.join.table or export.mapping.table)
        ]
        for joined in among:
            if joined.has(site_name):
                return self.keep(joined, lambda: self._link(joined)).entries(site_name)  # noqa: B023
        if timed and not among:
            raise DataError(
                f"{export.label}: the study's [series] need a mapping file with a [[join]] that has a 'time'."
            )
        if self.predicting and any(joined.join.variable for joined in among):
            self.notes.count(f"{variable}: not found in the long table, treated as missing", len(self))
            return Entries(self.blank(variable), self._every_row)
        known = [*export.main.names, *(name for joined in among for name in joined.names)]
        hint = suggestion(site_name, known) or " A mapping file can give its own name for it, or say that it is absent."
        raise DataError(f"{export.label}: column '{site_name}' is missing.{hint}")

    def _link(self, joined: JoinedTable) -> Link:
        main, own = joined.match(self.export.main)
        rows, owner = pair_rows(main, own, joined.table.label)
        if self.export.whole:
            keys = joined.table.column(joined.on)
            if not (self.predicting or len(rows)):
                keys.refuse(own < 0, f"no value matches column '{joined.to}' of the main table.")
            place = keys.place(own < 0) if (own < 0).any() else ""
            self.notes.count("joined rows that belong to no patient", np.sum(own < 0), keys.label, place)
        return Link(joined, rows, owner, self.start)

    def _per_row(self, entries: Entries) -> tuple[Column, Column | None]:
        """The one value that each row has, and its unit. From a table with times, only what was known on admission."""
        column = entries.column
        if entries.owner is self._every_row:
            return column, None
        values, codes = column.distinct(keep_markers=True)
        known = (codes >= 0) & (np.array([*map(bool, values), False])[codes])
        if entries.seconds is not None:
            later = known & ~(entries.seconds <= 0)
            if self.export.whole and not self.predicting and np.array_equal(later, known):
                column.refuse(later, "every value is from after admission, so the study must list it under [series].")
            column.note(later, "recorded after admission and not listed under [series], so not used")
            known &= ~later
        real = known & ~column.missing()
        chosen = np.full(len(self), -1)
        for preferred in (known, real):
            positions = np.flatnonzero(preferred)[::-1]
            chosen[entries.owner[positions]] = positions
        meanings = np.unique([*map(spelling, values), ""], return_inverse=True)[1][codes]
        column.refuse(
            real & (meanings != meanings[chosen[entries.owner]]),
            "another row of the same patient has a different value. A variable that changes belongs under [series].",
        )
        return column.take(chosen), None if entries.units is None else entries.units.take(chosen)


@dataclass(frozen=True)
class _OwnColumns:
    site: SiteColumns
    variable: str

    def numbers(self, name: str, unit: str | None = None) -> Floats:
        return read_numbers(self.site.own_column(name, self.variable))

    def dates(self, names: Sequence[str]) -> Floats:
        return np.array(read_alike([self.site.own_column(name, self.variable) for name in names]))


def _without_codes(column: Column, entry: ColumnMap) -> Column:
    codes = (*column.notation.missing, *entry.missing)
    if not codes:
        return column
    coded = holds_code(column, codes)
    column.note(coded, "the site's code for a missing value")
    return column.blanking(coded)


def within_range(values: Floats, measure: Measure, column: Column) -> Floats:
    if measure.range is None:
        return values
    outside = (values < measure.range[0]) | (values > measure.range[1])
    column.note(outside, OUT_OF_RANGE)
    return np.where(outside, np.nan, values)
