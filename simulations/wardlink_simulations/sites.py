"""Simulated sites, from the tables that a researcher has."""

import hashlib
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from wardlink_client.cohort import read_cohort
from wardlink_client.site import Site
from wardlink_client.tables.reading import Table, TableSource, is_missing, read_table
from wardlink_common.errors import DataError
from wardlink_common.policy import Policy
from wardlink_common.study import Study

Tables = TableSource | Sequence[TableSource] | Mapping[str, TableSource]


def simulated_sites(study: Study, tables: Tables, site_column: str | None, policy: Policy, seed: int) -> list[Site]:
    """In order of name. Their secrets derive from the seed, which a real site's never does."""
    named = {
        name: read_table(source, f"Site '{name}'" if site_column is None else _label(source))
        for name, source in _named(tables).items()
    }
    if site_column is not None:
        named = _split(list(named.values()), site_column)
    if not named:
        raise DataError("There are no sites: give at least one table with patients in it.")
    return [
        Site(
            name,
            study,
            read_cohort(table, study, policy),
            policy,
            hashlib.sha256(f"{seed} {name}".encode()).digest(),
        )
        for name, table in sorted(named.items())
    ]


def _label(source: TableSource) -> str:
    return "The table" if isinstance(source, pd.DataFrame) else str(source)


def _named(tables: Tables) -> dict[str, TableSource]:
    if isinstance(tables, Mapping):
        return {str(name): source for name, source in tables.items()}
    named: dict[str, TableSource] = {}
    for number, source in enumerate([tables] if isinstance(tables, str | PathLike | pd.DataFrame) else tables, 1):
        name = f"site{number}" if isinstance(source, pd.DataFrame) else Path(source).stem
        if name in named:
            raise DataError(f"Two files would both be site '{name}'. Rename one.")
        named[name] = source
    return named


def _split(tables: list[Table], column: str) -> dict[str, Table]:
    parts: dict[str, list[pd.DataFrame]] = {}
    for table in tables:
        names = table.text(column)
        table.refuse(column, is_missing(names), "every row needs a site.")
        for name, frame in table.frame.groupby(names):
            parts.setdefault(str(name), []).append(frame)
    return {name: Table(f"Site '{name}'", pd.concat(frames)) for name, frames in parts.items()}
