"""A site's rows in the study's terms, without outcomes."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from wardlink_client.scans.settings import SiteImages
from wardlink_client.tables.dates import has_zone, read_dates
from wardlink_client.tables.features import read_extras, read_terms
from wardlink_client.tables.labels import distinct_ids
from wardlink_client.tables.table import Table
from wardlink_client.tables.variables import Variables
from wardlink_common.arrays import Flags, Floats
from wardlink_common.study import Study


@dataclass(frozen=True)
class StudyRows:
    label: str
    ids: tuple[str, ...]
    """Each row's patient."""
    keys: pd.DataFrame
    """The columns that name a row in an output: the id as it was given, and the day in a daily study."""
    terms: Floats
    numbers: dict[str, Floats]
    texts: dict[str, tuple[str, ...]]
    start: Floats
    """The date of admission, in days since 1970; NaN where neither the study nor the site names such a column."""
    zoned: frozenset[str]
    """Which of "start", "xray_time" and "ct_time" give time zones, and so are in UTC."""
    prediction_time: Floats
    """In days after admission. Nothing later may enter the row. Infinite where the study sets none."""
    folder: Path
    """Where the paths of images start from."""
    images: SiteImages
    read_table: Callable[[Path], Table]
    tallies: Counter[str]


def read_rows(variables: Variables, labelled: bool, terms: Floats | None = None) -> StudyRows:
    """All but the terms from images. `terms` saves reading those that are already at hand."""
    site, study = variables.site, variables.site.study
    terms = read_terms(variables) if terms is None else terms
    numbers, texts = read_extras(variables, for_images=not labelled)
    start = np.full(len(variables), np.nan)
    scan_times = [name for name in ("xray_time", "ct_time") if name in numbers]
    zoned: set[str] = {name for name in scan_times if has_zone(variables.column(name))}
    if site.has_start and study.images and (labelled or study.outcome.prediction_time is not None):
        with site.notes.collecting():
            start = read_dates(site.start())[variables.index]
            zoned |= {"start"} if has_zone(site.start()) else set()
    with site.notes.collecting():
        given = variables.column(study.id)
    site.notes.raise_problems()
    values, codes = distinct_ids(given)
    keys = pd.DataFrame({study.id: given.cells.to_pandas() if given.is_numeric else given.written().to_pandas()})
    if study.daily:
        keys["day"] = pd.to_numeric(pd.Series(np.round(variables.prediction_time, 6)), downcast="integer")
    return StudyRows(
        label=site.export.label,
        ids=tuple(np.array([*values, ""], object)[codes]),
        keys=keys,
        terms=terms,
        numbers=numbers,
        texts=texts,
        start=start,
        zoned=frozenset(zoned),
        prediction_time=variables.prediction_time,
        folder=site.export.folder,
        images=site.export.mapping.images,
        read_table=site.export.read_table,
        tallies=site.notes.tallies,
    )


def add_images(rows: StudyRows, study: Study) -> tuple[StudyRows, Flags]:
    """Also which rows have the images that the study requires."""
    if study.images is None:
        return rows, np.ones(len(rows.ids), np.bool_)
    from wardlink_client.scans.terms import image_terms  # the image libraries are slow to import

    measured, complete = image_terms(study, rows)
    return replace(rows, terms=np.hstack([rows.terms, measured])), complete
