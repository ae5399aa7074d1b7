"""The scans that a site lists for each row: in a manifest, or in columns of its table."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wardlink_client.tables.dates import has_zone, read_dates
from wardlink_client.tables.labels import read_ids
from wardlink_client.tables.numbers import read_numbers
from wardlink_client.tables.rows import StudyRows
from wardlink_common.errors import DataError
from wardlink_common.study.images import Scan


@dataclass(frozen=True)
class Listed:
    folder: Path
    """Where its paths start from."""
    file: str
    date: float
    """In days since 1970. NaN where it is not given, as with `hours`."""
    hours: float
    """After admission."""
    details: tuple[tuple[str, str], ...]
    """The view and the masks, as far as they are given."""

    @property
    def path(self) -> Path:
        return self.folder / self.file

    def detail(self, name: str) -> str:
        return dict(self.details).get(name, "")


def listed_scans(scan: Scan, id_column: str, rows: StudyRows) -> list[list[Listed]]:
    """For each row, the scans of its patient."""
    manifest = getattr(rows.images, scan.name)
    if manifest is None:
        return [[listed] if listed.file else [] for listed in _from_columns(scan, rows)]
    by_patient = _from_manifest(scan, id_column, rows, rows.folder / manifest)
    if by_patient and rows.ids and by_patient.keys().isdisjoint(rows.ids):
        raise DataError(
            f"{rows.label}: no id in {manifest} is in the table. The manifest has '{next(iter(by_patient))}', "
            f"for example, and the table '{rows.ids[0]}'."
        )
    return [by_patient.get(patient, []) for patient in rows.ids]


def _from_columns(scan: Scan, rows: StudyRows) -> list[Listed]:
    for column in (scan.name, *(f"{scan.name}_{mask}" for mask, needed in scan.masks().items() if needed)):
        if column not in rows.texts:
            raise DataError(
                f"{rows.label}: column '{column}' is missing. It holds a path for each patient, or is empty where "
                f"there is none. Or name a manifest as `{scan.name}` under [images] in a mapping file."
            )
    unknown = np.full(len(rows.ids), np.nan)
    dates, hours = (rows.numbers.get(f"{scan.name}_{unit}", unknown).tolist() for unit in ("time", "hours"))
    _check_zones(rows, dates, f"{scan.name}_time" in rows.zoned, f"column '{scan.name}_time'")
    details = {
        name: rows.texts[f"{scan.name}_{name}"] for name in scan.details() if f"{scan.name}_{name}" in rows.texts
    }
    return _scans(rows.folder, rows.texts[scan.name], dates, hours, details)


def _from_manifest(scan: Scan, id_column: str, rows: StudyRows, path: Path) -> dict[str, list[Listed]]:
    table = rows.read_table(path)
    ids = read_ids(table.column("id" if table.has("id") and not table.has(id_column) else id_column))
    unknown = np.full(len(ids), np.nan)
    dates = read_dates(table.column("time")) if table.has("time") else unknown
    if table.has("time"):
        _check_zones(rows, dates.tolist(), has_zone(table.column("time")), f"column 'time' of {path.name}")
    hours = read_numbers(table.column("hours")) if table.has("hours") else unknown
    given = [name for name in scan.details() if table.has(name) or scan.masks().get(name)]
    details = {name: table.column(name).strings() for name in given}
    scans = _scans(path.parent, table.column("path").strings(), dates.tolist(), hours.tolist(), details)
    by_patient = defaultdict(list)
    for patient, listed in zip(ids, scans, strict=True):
        if listed.file:
            by_patient[patient].append(listed)
    return by_patient


def _check_zones(rows: StudyRows, dates: list[float], zoned: bool, name: str) -> None:
    """Comparing a local clock with UTC would let in scans from after the prediction time."""
    compared = np.isfinite(rows.start + rows.prediction_time).any() and np.isfinite(dates).any()
    if compared and zoned != ("start" in rows.zoned):
        raise DataError(f"{rows.label}: only one of {name} and the admissions has a time zone. Make them alike.")


def _scans(
    folder: Path, files: tuple[str, ...], dates: list[float], hours: list[float], details: dict[str, tuple[str, ...]]
) -> list[Listed]:
    """A list that was saved on Windows has backslashes."""
    return [
        Listed(
            folder,
            file.replace("\\", "/"),
            dates[row],
            hours[row],
            tuple((name, cells[row].replace("\\", "/")) for name, cells in details.items()),
        )
        for row, file in enumerate(files)
    ]
