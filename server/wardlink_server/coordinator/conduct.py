"""A study on a real federation: propose it, wait for every approval, then run it or resume it."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from wardlink_common.enrolment.proposal import Proposal
from wardlink_common.enrolment.stored import sole_user
from wardlink_common.errors import FederationError, WardlinkError
from wardlink_common.files import check_output_folder
from wardlink_common.protocol.messages import Enquiry, Reason, Standing
from wardlink_common.protocol.wire import pack
from wardlink_common.questions.base import Question
from wardlink_common.version import VERSION
from wardlink_server.coordinator.home import CoordinatorHome
from wardlink_server.coordinator.journal import Journal, JournalledLink
from wardlink_server.coordinator.sealed_courier import SealedCourier
from wardlink_server.coordinator.status import StatusBoard
from wardlink_server.courier import Courier, Waiting, exchange
from wardlink_server.message_link import MessageLink, SiteRefusedError, expect, read_reply
from wardlink_server.run import Progress, run_study
from wardlink_server.task import Task, TaskResult
from wardlink_server.validate_model import refuse_training_folder

LONGEST_ENQUIRY_SECONDS = 10.0
_RENEW = "Once it has run `wardlink site approve --keep-snapshot`, give the same command to resume."
_REMEDIES: dict[Reason, str] = {
    "withdrawn": "To propose the study without it, add: --without {site} --restart",
    "snapshot": "Once it has approved its present data, add --restart to begin again.",
    "version": "Resume once it runs that version again, or upgrade every party and add --restart.",
    "expired": _RENEW,
    "budget": _RENEW,
}


def journal_in(out: Path) -> Journal:
    return Journal(out / "journal.wardlink")


def conduct(
    home: CoordinatorHome,
    proposal: Proposal,
    task: Task[Any],
    courier: Courier,
    out: Path,
    *,
    restart: bool = False,
    sites_remember: bool = True,
    say: Callable[[str], None] = lambda line: None,
    progress: Progress | None = None,
) -> TaskResult:
    """The result, which is also saved in `out`. Until then that folder holds the journal."""
    check_output_folder(out)
    if proposal.task != "fit":
        refuse_training_folder(out)
    board, journal = StatusBoard(home, proposal, say), journal_in(out)
    courier, cards = SealedCourier(courier, home.identity, proposal), [home.site(name) for name in proposal.roster]

    def waiting(sites: list[str]) -> None:
        for card in cards:
            if not home.card_file(card).exists():
                raise FederationError(
                    f"Site '{card.name}' was removed, or has a new key. Add --restart to propose the study anew."
                )
        board.waiting(sites)

    def on_round(number: int, questions: Sequence[Question]) -> None:
        board.next_round(number)
        if progress is not None:
            progress(number, questions)

    with sole_user(board.lock, f"{proposal.title} is already being run."):
        if restart:
            journal.path.unlink(missing_ok=True)
        if (opening := journal.opening()) is not None and opening.proposal != proposal.id:
            raise WardlinkError(
                f"{out} holds an unfinished run of another study, or with other options, sites or keys. "
                "Give the same command as before to resume it, or add --restart to discard it."
            )
        say(f"{'Resuming' if opening else 'Proposing'} {proposal.title} with {', '.join(proposal.roster)}.")
        try:
            board.update()
            _await_approvals(proposal, courier, board, waiting)
            board.update(stage="running")
            link = MessageLink(tuple(proposal.roster), partial(exchange, courier, waiting), sites_remember)
            journalled = JournalledLink(link, journal, proposal.id)
            result: TaskResult = run_study(proposal.study, journalled, proposal.seed, on_round, task)
            result.save(out)
        except WardlinkError as error:
            board.update(stage=f"stopped: {error}", ended=True)
            if isinstance(error, SiteRefusedError) and error.reason in _REMEDIES:
                raise FederationError(f"{error} {_REMEDIES[error.reason].format(site=error.site)}") from error
            raise
        journal.path.unlink()
        board.update(stage="finished", ended=True)
    return result


def _await_approvals(proposal: Proposal, courier: Courier, board: StatusBoard, waiting: Waiting) -> None:
    """Each site is asked at its own pace, so that one that is offline keeps the proposal from no other."""
    enquiry, in_full = pack(Enquiry()), pack(Enquiry(proposal=proposal.model_dump_json()))
    states, started = dict.fromkeys(proposal.roster, "not reached yet"), time.monotonic()
    resting: dict[str, float] = {}
    courier.send(dict.fromkeys(states, enquiry))
    while pending := [site for site, state in states.items() if state != "approved"]:
        waiting([f"{courier.describe(site)} to approve" for site in pending])
        now = time.monotonic()
        pause = min(0.5 + (now - started) / 30, LONGEST_ENQUIRY_SECONDS)
        rested = [site for site, since in resting.items() if now > since + pause]
        courier.send(dict.fromkeys(rested, enquiry))
        resting = {site: since for site, since in resting.items() if site not in rested}
        for site, reply in courier.receive().items():
            standing = expect(site, read_reply(site, reply), Standing)
            if standing.version != VERSION:
                raise FederationError(
                    f"Site '{site}' runs Wardlink {standing.version}, and the coordinator {VERSION}. "
                    "Every party must run the same version."
                )
            states[site] = standing.state
            board.update(approvals=dict(states))
            if standing.state == "withdrawn":
                raise SiteRefusedError(site, "withdrawn")
            if standing.state == "unknown":
                courier.send({site: in_full})
            elif standing.state != "approved":
                resting[site] = now
