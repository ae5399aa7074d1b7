"""Carries messages to resident agents, through any number of restarts of theirs or the SuperLink's."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

import httpx

from wardlink_common.enrolment.identity import public_pem
from wardlink_common.enrolment.stored import in_use
from wardlink_common.errors import StudyError
from wardlink_common.flower.payload import NUDGE
from wardlink_server.coordinator.home import CoordinatorHome, Door
from wardlink_server.flower.runtime import FlowerRun, online_nodes

RETRY_SECONDS = 0.25
NUDGE_SECONDS = 3.0
NUDGE_LIFETIME = 30.0
"""Short, so that nudges do not pile up behind a site that computes for hours."""
REQUEST_LIFETIME = 30 * 86400.0


def _door(home: CoordinatorHome) -> Door | None:
    try:
        return Door.load(home.door_file) if in_use(home.server_lock) else None
    except StudyError:  # the server is starting or stopping
        return None


def online_sites(home: CoordinatorHome) -> list[str] | None:
    """None if the server is not running."""
    if (door := _door(home)) is None:
        return None
    try:
        nodes = online_nodes(door)
    except httpx.HTTPError:
        return None
    return [name for name, card in home.sites().items() if public_pem(card.key) in nodes]


@dataclass
class _Letter:
    payload: bytes
    id: str | None = None
    """None until the SuperLink has it, and again once it is lost."""
    nudges: set[str] = field(default_factory=set)
    last_push: float = 0.0

    def lose(self) -> None:
        self.id, self.nudges = None, set()


class ResidentCourier:
    def __init__(self, home: CoordinatorHome, roster: Mapping[str, str]) -> None:
        self._home = home
        self._keys = {site: public_pem(key) for site, key in roster.items()}
        self._run: FlowerRun | None = None
        self._nodes: dict[str, int] = {}
        self._letters: dict[str, _Letter] = {}
        self._trouble = ""

    def send(self, payloads: Mapping[str, bytes]) -> None:
        self._letters |= {site: _Letter(payload) for site, payload in payloads.items()}

    def receive(self) -> dict[str, bytes]:
        try:
            if (run := self._connect()) is not None:
                self._push(run)
                self._trouble = ""
                if any(letter.id for letter in self._letters.values()):
                    return self._pull(run)
        except httpx.HTTPError as error:
            self._trouble = f"the server failed: {type(error).__name__}"
            self.close()
        time.sleep(RETRY_SECONDS)
        return {}

    def describe(self, site: str) -> str:
        if self._trouble:
            return f"{site} ({self._trouble})"
        return site if site in self._nodes else f"{site} (offline)"

    def close(self) -> None:
        if self._run is not None:
            self._run.close()
        self._run, self._nodes = None, {}
        for letter in self._letters.values():
            letter.lose()

    def _connect(self) -> FlowerRun | None:
        if self._run is None:
            if door := _door(self._home):
                self._run = FlowerRun(door)
            else:
                self._trouble = "`wardlink server start` is not running"
        return self._run

    def _push(self, run: FlowerRun) -> None:
        if any(site not in self._nodes for site in self._letters):
            online = online_nodes(run.door)
            self._nodes = {site: online[key] for site, key in self._keys.items() if key in online}
        now = time.monotonic()
        due = {
            site: letter
            for site, letter in self._letters.items()
            if site in self._nodes and (letter.id is None or now > letter.last_push + NUDGE_SECONDS)
        }
        if not due:
            return
        ids = run.push(
            (self._nodes[site], *((NUDGE, NUDGE_LIFETIME) if letter.id else (letter.payload, REQUEST_LIFETIME)))
            for site, letter in due.items()
        )
        for letter, pushed in zip(due.values(), ids, strict=True):
            if letter.id:
                letter.nudges.add(pushed)
            letter.id, letter.last_push = letter.id or pushed, now

    def _pull(self, run: FlowerRun) -> dict[str, bytes]:
        pulled = run.pull([id for letter in self._letters.values() if letter.id for id in (letter.id, *letter.nudges)])
        replies = {}
        for site, letter in self._letters.items():
            if (reply := pulled.get(letter.id or "")) is not None:
                replies[site] = reply
            elif letter.id in pulled:
                self._nodes.pop(site, None)
                letter.lose()
            elif any(pulled.get(nudge) is not None for nudge in letter.nudges):
                letter.lose()
            else:
                letter.nudges -= pulled.keys()
        for site in replies:
            del self._letters[site]
        return replies
