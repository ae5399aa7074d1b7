"""Where a real site takes the coordinator's messages.

It checks the signature, holds each request to what the staff approved, and writes each reply to the ledger
before it is sent.
"""

import hmac
import logging
import time
from collections import Counter
from dataclasses import dataclass, field

from wardlink_client.gate import RefusedError
from wardlink_client.responder import Responder, Session, harmless
from wardlink_client.site import Site
from wardlink_client.station.dossier import Approval, Dossier
from wardlink_client.station.home import SiteHome
from wardlink_client.station.ledger_view import SENT
from wardlink_client.station.snapshot import read_snapshot
from wardlink_common.enrolment.identity import signed_by
from wardlink_common.enrolment.proposal import Proposal
from wardlink_common.errors import ProtocolError
from wardlink_common.protocol.messages import (
    LARGEST_MESSAGE,
    Answers,
    Enquiry,
    Hello,
    Reason,
    Refusal,
    Round,
    Standing,
    State,
    questions_digest,
)
from wardlink_common.protocol.sealing import SEAL_BYTES, reply_subject, seal, unseal
from wardlink_common.protocol.wire import pack, unpack
from wardlink_common.records import Record
from wardlink_common.version import VERSION

IDLE_SECONDS = 3600
_REASONS: dict[State, Reason] = {"expired": "expired", "withdrawn": "withdrawn"}

log = logging.getLogger(__name__)


@dataclass
class _OpenStudy:
    """A study whose snapshot is in memory."""

    dossier: Dossier
    approval: Approval
    responder: Responder
    snapshot: str
    answered: set[str]
    """The rounds that count against the budget. One that is asked again, after a fault, counts once."""
    vouched: str = ""
    """The last set of mask keys whose signatures were checked."""
    last: tuple[str, Answers] | None = None
    """Hours of work are not done again for a reply that was lost."""
    used: float = field(default_factory=time.monotonic)


@dataclass
class _Note:
    """What the ledger will say of a reply."""

    proposal: Proposal | None = None
    details: dict[str, object] = field(default_factory=dict)


class Desk:
    def __init__(self, home: SiteHome) -> None:
        self._home, self._name, self._identity = home, home.settings.name, home.identity
        self._coordinator = home.invite.coordinator
        self._open: dict[str, _OpenStudy] = {}
        self._recorded: dict[str, str] = {}
        self.sessions: dict[str, Session] = {}
        """By approval. A host that starts a process for each message carries these from one to the next."""

    def respond(self, message: bytes) -> bytes:
        """Never raises."""
        note, subject = _Note(), reply_subject(message)
        reply = harmless(lambda: self._reply(message, note))
        if len(body := pack(reply)) > LARGEST_MESSAGE:
            body = pack(reply := Refusal(reason="too large"))
        sealed = seal(self._identity, "reply", subject, body)
        try:
            self._record(reply, sealed, note)
        except Exception:
            log.exception("The ledger cannot be written, so the reply is withheld.")
            return seal(self._identity, "reply", subject, pack(Refusal(reason="ledger")))
        return sealed

    def tidy(self) -> None:
        """Drop from memory the snapshots that were purged or have long been idle."""
        for key, study in list(self._open.items()):
            if not study.dossier.approval_file.exists() or time.monotonic() > study.used + IDLE_SECONDS:
                del self._open[key]
                self.sessions.pop(study.approval.id, None)

    def _record(self, reply: Record, sealed: bytes, note: _Note) -> None:
        says = reply.reason if isinstance(reply, Refusal) else reply.state if isinstance(reply, Standing) else ""
        key = note.proposal.id if note.proposal else ""
        # A coordinator may ask for days how its proposal stands. The same word twice running is entered once.
        if not says or self._recorded.get(key) != says:
            details = {"message": type(reply).__name__, "says": says} | (note.details if not says else {})
            self._home.ledger.append(SENT, note.proposal, details, sealed)
            self._recorded[key] = says

    def _reply(self, message: bytes, note: _Note) -> Record:
        if len(message) > LARGEST_MESSAGE + SEAL_BYTES:
            raise RefusedError("too large", f"A message has {len(message):,} bytes.")
        try:
            proposal_id, body = unseal(self._coordinator, "request", message)
        except ProtocolError:
            raise RefusedError("unsigned", "A message does not bear the coordinator's signature.") from None
        study = self._open.get(proposal_id)
        dossier = study.dossier if study else Dossier(self._home, proposal_id)
        if dossier.proposal_file.exists():
            note.proposal = dossier.proposal
            if dossier.proposal.version != VERSION:
                raise RefusedError("version", f"{dossier.proposal.title} was proposed for another version.")
        request = unpack(body, study.responder.parts if study else None)
        if isinstance(request, Enquiry):
            return self._standing(request, dossier, note)
        approval = self._approval(dossier)
        if study is None or study.approval != approval or isinstance(request, Hello):
            study = self._open[proposal_id] = self._open_study(dossier, approval)
        try:
            if isinstance(request, Hello):
                return self._welcome(request, study)
            if not isinstance(request, Round):
                raise RefusedError("malformed", f"A site takes no {type(request).__name__} message.")
            answers = self._answer(request, study, note)
        finally:
            study.used = time.monotonic()
        if self._approval(dossier) != approval:  # a round may take hours, and a withdrawal must stop it too
            raise RefusedError("no run", f"{dossier.proposal.title} was approved anew during a round.")
        return answers

    def _standing(self, request: Enquiry, dossier: Dossier, note: _Note) -> Standing:
        if request.proposal and not dossier.proposal_file.exists():
            proposal = Proposal.model_validate_json(request.proposal)
            if proposal.id != dossier.folder.name or proposal.roster.get(self._name) != self._identity.public:
                raise RefusedError("not allowed", "A proposal does not match its id, or names another key for us.")
            self._home.ledger.append("proposed", proposal, {"task": proposal.task})
            proposal.save(dossier.proposal_file)
            note.proposal = proposal
            log.info("%s is proposed. To review it, run `wardlink site approve`.", proposal.title)
        elif dossier.proposal_file.exists():
            dossier.proposal_file.touch()  # of several with one name, this is the one that is wanted now
        return Standing(version=VERSION, state=dossier.standing()[0])

    def _approval(self, dossier: Dossier) -> Approval:
        state, approval = dossier.standing()
        if state != "approved" or approval is None:
            raise RefusedError(_REASONS.get(state, "not approved"), f"Proposal {dossier.folder.name} is {state}.")
        return approval

    def _open_study(self, dossier: Dossier, approval: Approval) -> _OpenStudy:
        # The same data always get the same noise, which no rerun averages away. Other data get other noise,
        # which no subtraction cancels.
        cohort = read_snapshot(dossier, approval)
        data = f"{cohort.digest} {approval.scans}"
        secret = hmac.digest(self._home.secret, f"noise {data}".encode(), "sha256")
        responder = Responder(Site(self._name, dossier.proposal.study, cohort, approval.policy.as_policy(), secret))
        if approval.id in self.sessions:
            responder.resume(self.sessions[approval.id])
        sent = (entry["details"] for entry in self._home.ledger.entries() if entry["event"] == SENT)
        answered = {details["questions"] for details in sent if details.get("approval") == approval.id}
        snapshot = hmac.digest(self._home.secret, f"snapshot {data}".encode(), "sha256").hex()
        return _OpenStudy(dossier, approval, responder, snapshot, answered)

    def _welcome(self, request: Hello, study: _OpenStudy) -> Record:
        proposal = study.dossier.proposal
        if request.sites != tuple(proposal.roster):
            raise RefusedError("not allowed", "A greeting names other partners than were approved.")
        welcome, self.sessions[study.approval.id] = study.responder.greet(request)
        signature = self._identity.sign(_vouching(proposal, request, self._name, welcome.mask_key))
        log.info("A run of %s begins, or resumes.", proposal.title)
        return welcome.replace(snapshot=study.snapshot, mask_signature=signature.hex())

    def _answer(self, request: Round, study: _OpenStudy, note: _Note) -> Answers:
        proposal, asked = study.dossier.proposal, questions_digest(request.questions)
        kinds = Counter(type(question).__name__ for question in request.questions if self._name in question.rows.sites)
        if others := sorted(kinds.keys() - set(proposal.kinds)):
            raise RefusedError("not allowed", f"A {others[0]} question is not among the kinds that were approved.")
        if asked not in study.answered and len(study.answered) >= proposal.rounds:
            raise RefusedError("budget", f"{proposal.title} has used its {proposal.rounds} rounds.")
        hello = study.responder.run_of(request)[0].hello
        if study.vouched != request.keys.digest:
            _check_mask_keys(request, proposal, hello)
            study.vouched = request.keys.digest
        key = f"{request.number} {request.attempt} {request.keys.digest} {asked}"
        if study.last is None or study.last[0] != key:
            study.last = key, study.responder.answer(request)
        study.answered.add(asked)
        note.details = {"approval": study.approval.id, "questions": asked, "kinds": dict(kinds)}
        return study.last[1]


def _vouching(proposal: Proposal, hello: Hello, site: str, mask_key: str) -> str:
    return f"mask key {proposal.id} {hello.digest} {site} {mask_key}"


def _check_mask_keys(request: Round, proposal: Proposal, hello: Hello) -> None:
    """A coordinator that could pass off a key of its own as a partner's could take the mask off."""
    for site, identity in proposal.roster.items():
        statement = _vouching(proposal, hello, site, request.keys.by_site.get(site, ""))
        if not signed_by(identity, bytes.fromhex(request.keys.signatures.get(site, "")), statement):
            raise RefusedError("not allowed", f"The mask key of '{site}' does not bear that site's signature.")
