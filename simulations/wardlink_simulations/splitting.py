"""One real table as several sites, and sites as files."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from wardlink_client.tables.dates import looks_like_dates, read_dates
from wardlink_client.tables.labels import read_ids, rows_by_site
from wardlink_client.tables.numbers import mostly_numbers, read_numbers
from wardlink_client.tables.reading import read_table
from wardlink_client.tables.table import Column, Table
from wardlink_common.arrays import Floats
from wardlink_common.errors import DataError, WardlinkError
from wardlink_common.files import check_output_folder, write_atomically
from wardlink_simulations.cohorts.generator import site_names, site_sizes

MOST_SITES = 2000
SKEWED_SIZES = 0.7
SKEW_NOISE = 0.25
"""Added to a patient's percentile, so that the sites' case mixes differ but overlap."""


def split_by_column(table: Table, column: str) -> dict[str, Table]:
    sites = rows_by_site(table.column(column), np.ones(len(table), np.bool_))
    if not 0 < len(sites) <= MOST_SITES:
        raise DataError(
            f"{table.label}: '{column}' has {len(sites):,} values, and a split makes 1 to {MOST_SITES:,} sites."
        )
    return {name: table.take(rows) for name, rows in sites.items()}


def split_at_random(table: Table, sites: int, seed: int, id_column: str | None, skew: str | None) -> dict[str, Table]:
    """Evenly; or with `skew`, into sites of unequal size that also differ in that column. Patients stay whole."""
    random = np.random.default_rng(abs(seed))
    patient = np.arange(len(table))
    if id_column is not None:
        patient = pd.factorize(np.array(read_ids(table.column(id_column)), object))[0]
    key = random.random(patient.max(initial=-1) + 1)
    if skew is not None:
        percentile = pd.Series(_ordered(table.column(skew))).rank(pct=True).groupby(patient).mean().to_numpy()
        key = np.where(np.isnan(percentile), key, percentile) + random.normal(0, SKEW_NOISE, len(key))
    sizes = site_sizes(len(key), sites, SKEWED_SIZES if skew else 0, random)
    site = np.repeat(np.arange(sites), sizes)[np.argsort(np.argsort(key))][patient]
    return {name: table.take(np.flatnonzero(site == number)) for number, name in enumerate(site_names(sites))}


def _ordered(column: Column) -> Floats:
    """Numbers, dates, or the alphabetical places of categories."""
    values, codes = column.distinct()
    if mostly_numbers(values):
        return read_numbers(column)
    if looks_like_dates(column):
        return read_dates(column)
    places = np.unique([value.casefold() for value in values], return_inverse=True)[1]
    return np.append(places, np.nan)[codes]


def write_sites(tables: Mapping[str, Table | pd.DataFrame], folder: Path) -> list[Path]:
    """These are inputs, so every cell stays as it is. No existing file is replaced: it may be a real site's."""
    check_output_folder(folder)
    contents = {
        folder / _file_name(name): _csv(table if isinstance(table, Table) else read_table(table, name))
        for name, table in tables.items()
    }
    if len({path.name.casefold() for path in contents}) < len(tables):
        raise WardlinkError("Two sites' names differ only in case or punctuation, so they would share a file.")
    # One left from another split would add the same patients again to `folder/*.csv`.
    numbered = [path for path in sorted(folder.glob("site*.csv")) if path.stem.removeprefix("site").isdigit()]
    for path in (*contents, *numbered):
        if path.exists() and not (path.is_file() and path.read_bytes() == contents.get(path)):
            raise WardlinkError(f"{path} already exists. Choose another folder.")
    write_atomically(contents)
    return list(contents)


def _file_name(site: str) -> str:
    """`simulate` names a site by its file, so only what a file system or a shell would not take is changed."""
    return re.sub(r'^[.-]|[<>:"/\\|?*\x00-\x1f]', "_", site)[:60] + ".csv"


def _csv(table: Table) -> bytes:
    # Between commas, 1.234 is read as a decimal, which it need not have been in the original.
    separator = "," if table.notation.usual_decimal == "." else ";"
    content = pa.BufferOutputStream()
    try:
        cells = pa.Table.from_arrays(list(table.columns), list(table.names))
        pyarrow.csv.write_csv(cells, content, pyarrow.csv.WriteOptions(delimiter=separator))
    except pa.ArrowException as error:
        raise DataError(f"{table.label} cannot be written as CSV: {error}.") from error
    return bytes(content.getvalue())
