"""Tables that are joined to a site's main table."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wardlink_client.tables import limits
from wardlink_client.tables.dates import SECONDS, has_zone, lacks_clock, mixed_zones, read_dates, read_elapsed
from wardlink_client.tables.labels import distinct_ids
from wardlink_client.tables.mapping import Join
from wardlink_client.tables.table import Column, Table
from wardlink_common.arrays import Floats, Integers
from wardlink_common.headings import heading


@dataclass(frozen=True)
class Entries:
    """The cells of one variable. A row of the main table may have any number of them."""

    column: Column
    owner: Integers
    """Each cell's row of the main table."""
    seconds: Floats | None = None
    """After admission."""
    units: Column | None = None


@dataclass(frozen=True, eq=False)
class JoinedTable:
    """What the simulated sites that are split from one export can share."""

    table: Table
    join: Join
    on: str
    to: str

    @cached_property
    def keys(self) -> tuple[list[str], Integers]:
        return distinct_ids(self.table.column(self.on))

    @cached_property
    def variables(self) -> tuple[dict[str, int], Integers]:
        """In a long table: each variable's number, and each row's."""
        values, codes = self.table.column(self.join.variable or "").distinct(keep_markers=True)
        numbers: dict[str, int] = {}
        merged = [numbers.setdefault(heading(value), len(numbers)) for value in values]
        narrow = np.min_scalar_type(-len(numbers) - 2)  # narrow integers sort in linear time
        return numbers, np.array([*merged, -1], narrow)[codes]

    @property
    def names(self) -> list[str]:
        return list(self.variables[0] if self.join.variable else self.table.names)

    def has(self, name: str) -> bool:
        return heading(name) in self.variables[0] if self.join.variable else self.table.has(name)

    def match(self, main: Table) -> tuple[Integers, Integers]:
        """Numbers for the keys of the main table and of this one, equal where they match; -1 for no match.

        Excel drops leading zeros, so 7 matches 007 unless the main table holds both.
        """
        main_keys, main_codes = distinct_ids(main.column(self.to))
        numbers: dict[str, int] = {}
        merged = [numbers.setdefault(key, len(numbers)) for key in main_keys]
        own_keys, own_codes = self.keys
        uses, taken = Counter(key.lstrip("0").casefold() for key in numbers), set(own_keys)
        loose = {key.lstrip("0").casefold(): number for key, number in numbers.items() if key not in taken}
        matched = [
            numbers.get(key, loose.get(bare, -1) if uses[bare := key.lstrip("0").casefold()] == 1 else -1)
            for key in own_keys
        ]
        return np.array([*merged, -1], np.int64)[main_codes], np.array([*matched, -1], np.int64)[own_codes]


@dataclass(frozen=True)
class Link:
    """A joined table's rows, paired with those of one site's main table."""

    joined: JoinedTable
    rows: Integers
    owner: Integers
    start: Callable[[], Column]

    @cached_property
    def seconds(self) -> Floats | None:
        join = self.joined.join
        if join.time is None:
            return None
        column = self.joined.table.column(join.time).take(self.rows)
        if join.time_unit:
            days = read_elapsed(column, join.time_unit)
        else:
            start, days = self.start(), read_dates(column)
            if has_zone(start) != has_zone(column):
                raise mixed_zones(column, start)
            days[lacks_clock(column, days)] += 1 - 1 / SECONDS  # it may be from the last second of that day
            days -= read_dates(start)[self.owner]
        days *= SECONDS  # in place, since a long table's temporaries cost more than its arithmetic
        return np.asarray(np.ceil(np.round(days, 3, out=days), out=days))

    @cached_property
    def _by_variable(self) -> tuple[Integers, Integers]:
        numbers, codes = self.joined.variables
        own = codes[self.rows]
        order = np.argsort(own, kind="stable")
        return order, np.searchsorted(own, np.arange(len(numbers) + 1, dtype=own.dtype), sorter=order)

    def entries(self, name: str) -> Entries:
        table, join = self.joined.table, self.joined.join
        if join.value is None:
            return Entries(table.column(name).take(self.rows), self.owner, self.seconds)
        (order, edges), number = self._by_variable, self.joined.variables[0][heading(name)]
        chosen = order[edges[number] : edges[number + 1]]
        rows = self.rows[chosen]
        return Entries(
            replace(table.column(join.value).take(rows), name=name),
            self.owner[chosen],
            None if self.seconds is None else self.seconds[chosen],
            table.column(join.unit).take(rows) if join.unit else None,
        )


def pair_rows(main: Integers, other: Integers, label: str) -> tuple[Integers, Integers]:
    """Every pair of a row of the other table and a row of the main one whose keys are equal."""
    sharing = np.bincount(main[main >= 0], minlength=1)
    order = np.argsort(main, kind="stable")[np.sum(main < 0) :]
    rows = np.flatnonzero(other >= 0)
    keys, starts = other if len(rows) == len(other) else other[rows], np.cumsum(sharing) - sharing
    if sharing.max() <= 1:
        return rows, np.append(order, -1)[starts][keys]
    first, copies = starts[keys], sharing[keys]
    limits.check_limit(label, copies.sum(), limits.ROWS, "rows once it is joined")
    return np.repeat(rows, copies), order[np.repeat(first, copies) + places_in_runs(copies)]


def places_in_runs(lengths: Integers) -> Integers:
    """0, 1, 2, ... within each run."""
    return np.asarray(np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths))
