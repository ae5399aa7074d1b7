"""All that a site keeps of one proposal: its text, the approval, and the snapshot of the data."""

import datetime
import hashlib
import shutil
from functools import cached_property
from pathlib import Path
from typing import Self

from wardlink_client.station.home import Minimums, SiteHome
from wardlink_common.enrolment.identity import signed_by
from wardlink_common.enrolment.proposal import SHORT_ID, Proposal, printable
from wardlink_common.enrolment.stored import Stored
from wardlink_common.errors import StudyError, WardlinkError
from wardlink_common.protocol.messages import State
from wardlink_common.study.section import suggestion
from wardlink_common.version import VERSION


class Approval(Stored):
    proposal: str
    purpose: str
    investigator: str
    ethics: str
    approver: str
    time: str
    expires: datetime.date
    """The last day, in UTC."""
    policy: Minimums
    table: str
    patients: int
    snapshot: str
    """The SHA-256 of the snapshot's file."""
    tallies: dict[str, int]
    scans: str
    """A stamp of the image files that the study reads as it runs, which are too large to copy."""
    small_differences: tuple[str, ...]
    """What the approver was told of earlier cohorts that are nearly this one."""
    signature: str = ""

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude={"signature"}).encode()).hexdigest()


class Dossier:
    def __init__(self, home: SiteHome, proposal_id: str) -> None:
        self.home, self.folder = home, home.folder / "studies" / proposal_id
        self.proposal_file, self.approval_file = self.folder / "proposal.toml", self.folder / "approval.toml"
        self.sheet_file, self.withdrawal_file = self.folder / "sheet.txt", self.folder / "withdrawn"
        self.data = self.folder / "data"
        self._checked: tuple[list[bytes], Approval | None] = [], None

    @classmethod
    def all(cls, home: SiteHome) -> list[Self]:
        """The one that was proposed last comes last."""
        files = sorted(home.folder.glob("studies/*/proposal.toml"), key=lambda path: path.stat().st_mtime_ns)
        return [cls(home, path.parent.name) for path in files]

    @classmethod
    def named(cls, home: SiteHome, study: str) -> list[Self]:
        """By the study's name, or by the id of one proposal."""
        dossiers = cls.all(home)
        by_id = [dossier for dossier in dossiers if len(study) >= SHORT_ID and dossier.folder.name.startswith(study)]
        if found := by_id or [dossier for dossier in dossiers if dossier.proposal.name == study]:
            return found
        hint = suggestion(study, [printable(dossier.proposal.name) for dossier in dossiers])
        raise WardlinkError(
            f"No study named '{study}' has been proposed to this site.{hint} "
            "A proposal arrives while `wardlink site start` runs here and `wardlink run` at the coordinator."
        )

    @cached_property
    def proposal(self) -> Proposal:
        return Proposal.load(self.proposal_file)

    def snapshot_file(self, approval: Approval) -> Path:
        return self.data / f"{approval.snapshot}.snapshot"

    def obstacle(self) -> str | None:
        """Why the proposal cannot be approved, or no longer holds."""
        proposal, card = self.proposal, self.home.card
        if proposal.version != VERSION:
            return f"it was proposed for Wardlink {printable(proposal.version)}, and this site runs {VERSION}"
        if proposal.id != self.folder.name:
            return f"{self.proposal_file} was changed after it arrived"
        if proposal.coordinator != self.home.invite.coordinator or proposal.roster.get(card.name) != card.key:
            return "it names a key, or a name, that this site or the coordinator no longer has"
        return None

    def approval(self) -> Approval | None:
        """None unless this site signed it, for this very proposal, under minimums no looser than today's."""
        files = self.approval_file, self.home.site_file, self.home.keys_file, self.home.invite_file
        try:
            contents = [path.read_bytes() for path in files]
        except OSError:
            return None
        if contents != self._checked[0]:  # it is asked twice a round, and the check takes longer than a small round
            self._checked = contents, self._check_approval()
        return self._checked[1]

    def _check_approval(self) -> Approval | None:
        try:
            approval = Approval.load(self.approval_file)
            signed = signed_by(self.home.identity.public, bytes.fromhex(approval.signature), f"approval {approval.id}")
        except (StudyError, ValueError):
            return None
        strict = all(getattr(approval.policy, name) >= least for name, least in self.home.settings.policy)
        return approval if signed and strict and approval.proposal == self.folder.name and not self.obstacle() else None

    def standing(self) -> tuple[State, Approval | None]:
        if not self.proposal_file.exists():
            return "unknown", None
        if self.withdrawal_file.exists():
            return "withdrawn", None
        if (approval := self.approval()) is None:
            return "pending", None
        return "expired" if approval.expires < today() else "approved", approval

    def withdraw(self, by: str) -> None:
        """Takes effect before the next answer is sent. It also declines a proposal that was never approved."""
        if not self.withdrawal_file.exists():
            self.withdrawal_file.touch()
            self.approval_file.unlink(missing_ok=True)
            self.home.ledger.append("withdrawn", self.proposal, {"by": by})

    def purge(self, by: str) -> None:
        """The study stays open to a new approval, which takes a new snapshot."""
        self.approval_file.unlink(missing_ok=True)
        if folders := [path for path in (self.data, self.home.cache_for(self.proposal.name)) if path.exists()]:
            for folder in folders:
                shutil.rmtree(folder)
            self.home.ledger.append("purged", self.proposal, {"by": by})


def purge_study(home: SiteHome, study: str, by: str) -> list[str]:
    """What was purged, in words. `study` is a name, or the id of one proposal."""
    cache = home.cache_for(study)
    if cache.exists() and all(dossier.proposal.name != study for dossier in Dossier.all(home)):
        shutil.rmtree(cache)  # `site check --study` made it
        return [f"the caches of '{study}', which was never proposed"]
    dossiers = Dossier.named(home, study)
    for dossier in dossiers:
        dossier.purge(by)
    return [dossier.proposal.title for dossier in dossiers]


def today() -> datetime.date:
    return datetime.datetime.now(datetime.UTC).date()
