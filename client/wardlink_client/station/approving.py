"""Approval in two steps: read the data and draft the sheet; then, once a person agrees, sign and store it."""

import datetime
import hashlib
from dataclasses import dataclass
from pathlib import Path

from wardlink_client.station.dossier import Approval, Dossier, today
from wardlink_client.station.overlap import Trace, remember, small_differences, trace_cohort
from wardlink_client.station.reading import read_table_for
from wardlink_client.station.sheet import sheet
from wardlink_client.station.snapshot import read_snapshot, stamp_scans
from wardlink_common.enrolment.stored import OWNER_ONLY
from wardlink_common.errors import WardlinkError
from wardlink_common.files import write_atomically
from wardlink_common.protocol.wire import pack


@dataclass(frozen=True)
class Particulars:
    """What the approver records. Left empty, the first three are taken from the proposal."""

    purpose: str
    investigator: str
    ethics: str
    approver: str
    expires: datetime.date


@dataclass(frozen=True)
class Draft:
    dossier: Dossier
    approval: Approval
    snapshot: bytes
    trace: Trace

    @property
    def sheet(self) -> str:
        return sheet(self.dossier.proposal, self.approval, self.dossier.home)

    def sign(self) -> None:
        dossier, home, approval = self.dossier, self.dossier.home, self.approval
        signed = approval.model_copy(update={"signature": home.identity.sign(f"approval {approval.id}").hex()})
        text, snapshot_file = self.sheet.encode(), dossier.snapshot_file(approval)
        remember(home, self.trace)
        noted = approval.model_dump(mode="json", include={"approver", "ethics", "expires", "patients"})
        home.ledger.append("approved", dossier.proposal, noted | {"approval": approval.id}, text)
        files = {snapshot_file: self.snapshot, dossier.sheet_file: text, dossier.approval_file: signed.toml()}
        write_atomically(files, OWNER_ONLY)
        dossier.withdrawal_file.unlink(missing_ok=True)
        for earlier in set(dossier.data.glob("*.snapshot")) - {snapshot_file}:
            earlier.unlink()


def draft_approval(dossier: Dossier, given: Particulars, table: Path | None = None, keep: bool = False) -> Draft:
    """With `keep`, the earlier snapshot stays, so that a run in progress can go on."""
    home, proposal = dossier.home, dossier.proposal
    if obstacle := dossier.obstacle():
        raise WardlinkError(f"{proposal.title} cannot be approved: {obstacle}. Ask for it to be proposed again.")
    if given.expires < today():
        raise WardlinkError(f"The approval would have expired on {given.expires}. Give a later date.")
    settings = home.settings
    if not keep:
        table = (table or home.table_for(proposal.name)).absolute()
        cohort, _ = read_table_for(home, proposal.study, table)
    elif (earlier := dossier.approval()) is not None and table is None:
        cohort, table = read_snapshot(dossier, earlier), Path(earlier.table)
    else:
        raise WardlinkError("--keep-snapshot needs an earlier approval under today's minimums, and takes no --table.")
    snapshot, trace = pack(cohort), trace_cohort(home, proposal, cohort)
    approval = Approval(
        proposal=proposal.id,
        purpose=given.purpose or proposal.purpose,
        investigator=given.investigator or proposal.investigator,
        ethics=given.ethics or proposal.ethics,
        approver=given.approver,
        time=datetime.datetime.now(datetime.UTC).isoformat(),
        expires=given.expires,
        policy=settings.policy,
        table=str(table),
        patients=cohort.patients,
        snapshot=hashlib.sha256(snapshot).hexdigest(),
        tallies=cohort.tallies,
        scans=stamp_scans(proposal.study, cohort),
        small_differences=tuple(small_differences(home, trace, settings.policy.min_patients)),
    )
    return Draft(dossier, approval, snapshot, trace)
