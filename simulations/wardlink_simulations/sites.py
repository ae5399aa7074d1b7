"""Simulated sites, from the tables that a researcher has."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from wardlink_client.site import Site
from wardlink_client.sources import read_cohort
from wardlink_client.tables.columns import SiteColumns
from wardlink_client.tables.export import Export, open_export
from wardlink_client.tables.labels import rows_by_site
from wardlink_client.tables.reading import TableSource
from wardlink_client.tables.selection import site_selection
from wardlink_client.tables.table import stack
from wardlink_common.errors import DataError
from wardlink_common.policy import Policy
from wardlink_common.study import Study

Tables = TableSource | Sequence[TableSource] | Mapping[str, TableSource]


def simulated_sites(study: Study, tables: Tables, site_column: str | None, policy: Policy, seed: int) -> list[Site]:
    """In order of name. Their secrets derive from the seed, which a real site's never does."""
    named = {
        name: open_export(source, study, f"Site '{name}'" if site_column is None else _label(source))
        for name, source in _named(tables).items()
    }
    if site_column is not None:
        named = _split(list(named.values()), site_column, study)
    if not named:
        raise DataError("There are no sites: give at least one table with patients in it.")
    return [
        Site(
            name,
            study,
            read_cohort(SiteColumns(export, study), policy),
            policy,
            hashlib.sha256(f"{seed} {name}".encode()).digest(),
        )
        for name, export in sorted(named.items())
    ]


def _label(source: TableSource) -> str:
    return "The table" if isinstance(source, pd.DataFrame) else str(source)


def _named(tables: Tables) -> dict[str, TableSource]:
    if isinstance(tables, Mapping):
        return {str(name): source for name, source in tables.items()}
    named: dict[str, TableSource] = {}
    for number, source in enumerate([tables] if isinstance(tables, str | PathLike | pd.DataFrame) else tables, 1):
        name = f"site{number}" if isinstance(source, pd.DataFrame) else Path(str(source).removesuffix(".gz")).stem
        if name in named:
            raise DataError(f"Two files would both be site '{name}'. Rename one.")
        named[name] = source
    return named


def _split(exports: list[Export], column: str, study: Study) -> dict[str, Export]:
    parts: dict[str, list[Export]] = {}
    for export in exports:
        site = SiteColumns(export, study)
        for name, rows in rows_by_site(site.column(column), site_selection(site)).items():
            parts.setdefault(name, []).append(export.part(rows, f"Site '{name}'"))
    return {name: _merge(name, pieces) for name, pieces in parts.items()}


def _merge(name: str, pieces: list[Export]) -> Export:
    if len(pieces) == 1:
        return pieces[0]
    if any(piece.mapping.table for piece in pieces):
        raise DataError(f"Site '{name}' has rows in two mapping files. Map its values to different names in each.")
    return replace(pieces[0], main=stack([piece.main for piece in pieces]))
