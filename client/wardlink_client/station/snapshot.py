"""A study's cohort as it was when the study was approved, so that a nightly refresh disturbs nothing."""

import hashlib
from typing import cast

from wardlink_client.cohort import Cohort
from wardlink_client.gate import RefusedError
from wardlink_client.station.dossier import Approval, Dossier
from wardlink_common.protocol.wire import unpack


def read_snapshot(dossier: Dossier, approval: Approval) -> Cohort:
    path = dossier.snapshot_file(approval)
    content = path.read_bytes() if path.exists() else b""
    if hashlib.sha256(content).hexdigest() != approval.snapshot:
        raise RefusedError("snapshot", f"The snapshot of {dossier.proposal.title} is missing, or was changed.")
    return cast(Cohort, unpack(content))
