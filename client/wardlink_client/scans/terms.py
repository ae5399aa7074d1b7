"""A site's image terms: for each row, the features of the best usable scan of each modality."""

import logging
from functools import cache
from pathlib import Path

import numpy as np

from wardlink_client.scans.cache_folder import cache_folder
from wardlink_client.scans.choosing import UNDATED, UNREADABLE, Chooser
from wardlink_client.scans.listing import Listed, listed_scans
from wardlink_client.scans.measuring import measure_ct, measure_xray
from wardlink_client.scans.problems import Problems
from wardlink_client.scans.store import FeatureStore, Measured
from wardlink_client.tables.rows import StudyRows
from wardlink_common.arrays import Flags, Floats
from wardlink_common.errors import DataError
from wardlink_common.study import Study
from wardlink_common.study.images import Ct, Scan, Xray
from wardlink_common.subgroups import IMAGED
from wardlink_common.tallies import DAYS_LEFT_OUT, LEFT_OUT

MANY_FAILURES = 10
"""If this many scans fail and none succeeds, the fault is in the set-up and not in the scans."""
LOG_EVERY = 100

log = logging.getLogger(__name__)


def image_terms(study: Study, rows: StudyRows) -> tuple[Floats, Flags]:
    """(rows, terms) in the order of the study's image groups, and which rows have every required scan."""
    assert study.images is not None
    folder = cache_folder(None if rows.images.cache is None else rows.folder / rows.images.cache)
    scans, problems = study.images.scans(), Problems()
    # Every list is read before any scan is, so that a mistake in the last one costs no waiting.
    listed = [listed_scans(scan, study.id, rows) for scan in scans]
    found = [_Modality(scan, rows, folder, problems).features(each) for scan, each in zip(scans, listed, strict=True)]
    rows.tallies.update(problems.counts())
    problems.report(rows.label, folder)

    keep, left_out = np.ones(len(rows.ids), np.bool_), DAYS_LEFT_OUT if study.daily else LEFT_OUT
    for scan, (_, scanned) in zip(scans, found, strict=True):
        if lacking := int(np.sum(keep & ~scanned)):
            rows.tallies[f"{left_out if scan.required else ''}no usable {scan.name}"] += lacking
        keep &= scanned | (not scan.required)
    flags = np.column_stack([scanned for _, scanned in found])
    rows.texts[IMAGED[0]] = tuple(np.where(flags.any(axis=1), IMAGED[1], "no").tolist())
    return np.hstack([*(values for values, _ in found), flags]), keep


class _Modality:
    def __init__(self, scan: Scan, rows: StudyRows, folder: Path, problems: Problems) -> None:
        self._scan, self._rows, self._problems = scan, rows, problems
        self._chooser = Chooser(scan, rows.label, "start" in rows.zoned)
        settings = scan.model_dump_json(exclude={"required", "window_hours"})
        self._store = FeatureStore(folder, f"{settings} {rows.images.lungmask_weights is None}")
        self._measured = cache(self._measure)  # a patient's rows often share a scan
        self._failures: dict[tuple[str, Path], str] = {}

    def features(self, listed: list[list[Listed]]) -> tuple[Floats, Flags]:
        values = np.full((len(listed), sum(map(len, self._scan.feature_groups().values()))), np.nan)
        scanned = np.zeros(len(listed), np.bool_)
        for row, scans in enumerate(listed):
            if (features := self._of_row(row, scans)) is not None:
                values[row], scanned[row] = features, True
            if (row + 1) % LOG_EVERY == 0:
                log.info("%s: %s features for %d of %d rows.", self._rows.label, self._scan.name, row + 1, len(listed))
        if len(self._failures) >= MANY_FAILURES and not scanned.any():
            first = next(iter(self._failures.values()))
            raise DataError(f"{self._rows.label}: no {self._scan.name} can be used. For example, {first}")
        return np.where(np.isinf(values), np.nan, values), scanned

    def _of_row(self, row: int, scans: list[Listed]) -> Floats | None:
        rows, passed_over = self._rows, []

        def note(listed: Listed, kind: str, cause: str) -> None:
            self._problems.add(rows.ids[row], listed.path, f"{self._scan.name}: {kind}", cause)

        def set_aside(listed: Listed, kind: str, cause: str) -> None:
            if kind in (UNREADABLE, UNDATED):
                note(listed, kind, cause)
                self._failures[rows.ids[row], listed.path] = f"{listed.path}: {kind}. {cause}"
            else:
                passed_over.append(kind)

        for listed in self._chooser.usable(scans, float(rows.start[row]), float(rows.prediction_time[row]), set_aside):
            try:
                values, remarks = self._measured(listed)
            except DataError as error:
                set_aside(listed, UNREADABLE, str(error))
                continue
            for kind, cause in remarks.items():
                note(listed, kind, cause)
            return values
        rows.tallies.update({f"{self._scan.name}: {kind}" for kind in passed_over})
        return None

    def _measure(self, listed: Listed) -> tuple[Floats, dict[str, str]]:
        scan, files = self._scan, {"image": listed.path}
        for mask, needed in scan.masks().items():
            if listed.detail(mask):
                files[mask] = listed.folder / listed.detail(mask)
            elif needed:
                raise DataError(f"The study needs a path for '{mask}' with each scan, and this one has none.")

        def measure(review: Path) -> Measured:
            if isinstance(scan, Xray):
                return measure_xray(scan, files)
            assert isinstance(scan, Ct)
            weights = self._rows.images.lungmask_weights
            return measure_ct(scan, files, None if weights is None else self._rows.folder / weights, review)

        measured = self._store.get(files, measure)
        return np.array(measured.values, np.float64), measured.remarks
