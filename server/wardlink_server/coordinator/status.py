"""How each run stands, in a file that `wardlink server status` reads."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from wardlink_common.enrolment.proposal import Proposal
from wardlink_common.enrolment.stored import Stored, in_use
from wardlink_server.coordinator.home import CoordinatorHome

QUIET_SECONDS = 5.0
"""A wait is announced once it has lasted this long."""
_SAVE_SECONDS = 0.5


class RunStatus(Stored):
    title: str
    stage: str = "waiting for approval"
    ended: bool = False
    approvals: dict[str, str]
    round: int = 0
    waiting_for: tuple[str, ...] = ()


class StatusBoard:
    def __init__(self, home: CoordinatorHome, proposal: Proposal, say: Callable[[str], None]) -> None:
        self._file, self._say = home.runs / f"{proposal.id}.toml", say
        self.lock = _lock(self._file)
        self._status = RunStatus(title=proposal.title, approvals=dict.fromkeys(proposal.roster, "not reached yet"))
        self._saved: RunStatus | None = None
        self._saved_at = self._changed_at = time.monotonic()
        self._said: tuple[str, ...] = ()

    def update(self, **changes: Any) -> None:
        """Saved at once."""
        self._note(changes)
        self._save()

    def next_round(self, number: int) -> None:
        self._note({"round": number, "waiting_for": ()})

    def waiting(self, sites: list[str]) -> None:
        self._note({"waiting_for": tuple(sites)})
        now = time.monotonic()
        if now > self._saved_at + _SAVE_SECONDS:
            self._save()
        if now > self._changed_at + QUIET_SECONDS and self._said != tuple(sites):
            self._said = tuple(sites)
            self._say(f"Waiting for {', '.join(sites)}.")

    def _note(self, changes: dict[str, Any]) -> None:
        before, self._status = self._status, self._status.model_copy(update=changes)
        if self._status != before:
            self._changed_at = time.monotonic()

    def _save(self) -> None:
        if self._status != self._saved:
            self._status.save(self._file)
            self._saved, self._saved_at = self._status, time.monotonic()


def _lock(status_file: Path) -> Path:
    return status_file.with_suffix(".lock")


def run_lines(home: CoordinatorHome) -> Iterator[str]:
    for path in sorted(home.runs.glob("*.toml"), key=lambda path: path.stat().st_mtime_ns):
        status, running = RunStatus.load(path), in_use(_lock(path))
        stage = status.stage if running or status.ended else "interrupted; give the same `wardlink run` to resume"
        yield f"Study {status.title}: {stage}" + (f" (round {status.round})" if status.round else "")
        yield "  " + ", ".join(f"{site}: {state}" for site, state in status.approvals.items())
        if running and status.waiting_for:
            yield f"  Waiting for {', '.join(status.waiting_for)}"
