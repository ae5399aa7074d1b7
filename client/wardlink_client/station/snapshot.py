"""A study's cohort as it was when the study was approved, so that a nightly refresh disturbs nothing."""

import hashlib
from pathlib import Path
from typing import cast

from wardlink_client.cohort import Cohort
from wardlink_client.gate import RefusedError
from wardlink_client.station.dossier import Approval, Dossier
from wardlink_common.protocol.wire import unpack
from wardlink_common.study import Study


def stamp_scans(study: Study, cohort: Cohort) -> str:
    """Only a segmenter reads images during its run. Any other study has their features in its snapshot."""
    stamp = hashlib.sha256()
    columns = study.segmenter.extra_columns() if study.segmenter else {}
    for path in (Path(text) for column in columns for text in cohort.texts[column] if text):
        for file in filter(Path.is_file, [path, *sorted(path.rglob("*"))]):
            stamp.update(ascii((str(file), file.stat().st_size, file.stat().st_mtime_ns)).encode())
    return stamp.hexdigest()


def read_snapshot(dossier: Dossier, approval: Approval) -> Cohort:
    path, proposal = dossier.snapshot_file(approval), dossier.proposal
    content = path.read_bytes() if path.exists() else b""
    if hashlib.sha256(content).hexdigest() != approval.snapshot:
        raise RefusedError("snapshot", f"The snapshot of {proposal.title} is missing, or was changed.")
    cohort = cast(Cohort, unpack(content))
    if stamp_scans(proposal.study, cohort) != approval.scans:
        raise RefusedError("snapshot", f"The scans of {proposal.title} have changed since it was approved.")
    return cohort
