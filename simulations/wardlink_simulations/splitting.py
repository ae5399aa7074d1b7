"""One real table as several sites."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from wardlink_client.tables.labels import read_site_names
from wardlink_client.tables.table import Table
from wardlink_common.errors import WardlinkError
from wardlink_common.files import write_atomically
from wardlink_simulations.cohorts.generator import site_names, site_sizes

SKEWED_SIZES = 0.7
SKEW_NOISE = 0.25
"""Added to a patient's percentile, so that the sites' case mixes differ but overlap."""


def split_by_column(table: Table, column: str) -> dict[str, pd.DataFrame]:
    cells = table.column(column)
    names = read_site_names(cells)
    cells.refuse(names == "", "every row needs a site.")
    return {str(name): frame for name, frame in table.frame.groupby(names)}


def split_at_random(
    table: Table, sites: int, seed: int, id_column: str | None, skew: str | None
) -> dict[str, pd.DataFrame]:
    """Evenly; or with `skew`, into sites of unequal size that also differ in that column. Patients stay whole."""
    random = np.random.default_rng(abs(seed))
    patient = (
        np.arange(len(table.frame))
        if id_column is None
        else pd.Series(table.column(id_column).strings()).factorize()[0]
    )
    key = random.random(patient.max(initial=-1) + 1)
    if skew is not None:
        text = pd.Series(table.column(skew).strings())
        numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
        values = numbers if 2 * numbers.count() > (text != "").sum() else text.where(text != "")
        percentile = values.rank(pct=True).groupby(patient).mean().to_numpy()
        key = np.where(np.isnan(percentile), key, percentile) + random.normal(0, SKEW_NOISE, len(key))
    sizes = site_sizes(len(key), sites, SKEWED_SIZES if skew else 0, random)
    site = np.repeat(np.arange(sites), sizes)[np.argsort(np.argsort(key))][patient]
    return {name: table.frame[site == number] for number, name in enumerate(site_names(sites))}


def write_sites(tables: dict[str, pd.DataFrame], folder: Path) -> list[Path]:
    """These are inputs, so every cell stays as it is. No existing file is replaced: it may be a real site's."""
    paths = {folder / (re.sub(r"[^\w-]+", "_", name) + ".csv"): table for name, table in tables.items()}
    if len({path.name.casefold() for path in paths}) < len(tables):
        raise WardlinkError("Two sites' names differ only in case or punctuation, so they would share a file.")
    contents = {path: table.to_csv(index=False, lineterminator="\n").encode() for path, table in paths.items()}
    for path, content in contents.items():
        if path.exists() and path.read_bytes() != content:
            raise WardlinkError(f"{path} already exists. Choose another folder.")
    write_atomically(contents)
    return list(paths)
