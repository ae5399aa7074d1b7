"""Carries messages to resident agents, through any number of restarts of theirs or the SuperLink's."""

import time
from collections.abc import Mapping

import httpx

from wardlink_common.enrolment.identity import public_pem
from wardlink_common.enrolment.stored import in_use
from wardlink_common.errors import StudyError
from wardlink_server.coordinator.home import CoordinatorHome, Door
from wardlink_server.flower.runtime import FlowerRun, online_nodes

RETRY_SECONDS = 0.1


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


class ResidentCourier:
    def __init__(self, home: CoordinatorHome, roster: Mapping[str, str]) -> None:
        self._home = home
        self._keys = {site: public_pem(key) for site, key in roster.items()}
        self._run: FlowerRun | None = None
        self._nodes: dict[str, int] = {}
        self._unanswered: dict[str, bytes] = {}
        self._posted: dict[str, tuple[str, int]] = {}
        """For each site, the id under which the SuperLink has its message, and its node."""
        self._trouble = ""

    def send(self, payloads: Mapping[str, bytes]) -> None:
        self._unanswered |= payloads

    def receive(self) -> dict[str, bytes]:
        try:
            if (run := self._connect()) is not None:
                self._push(run)
                self._trouble = ""
                if self._posted:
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
        self._run, self._nodes, self._posted = None, {}, {}

    def _connect(self) -> FlowerRun | None:
        if self._run is None:
            if door := _door(self._home):
                self._run = FlowerRun(door)
            else:
                self._trouble = "`wardlink server start` is not running"
        return self._run

    def _push(self, run: FlowerRun) -> None:
        unposted = [site for site in self._unanswered if site not in self._posted]
        if any(site not in self._nodes for site in unposted):
            online = online_nodes(run.door)
            self._nodes = {site: online[key] for site, key in self._keys.items() if key in online}
        if due := [site for site in unposted if site in self._nodes]:
            ids = run.push({self._nodes[site]: self._unanswered[site] for site in due})
            self._posted |= {site: (asked, self._nodes[site]) for site, asked in zip(due, ids, strict=True)}

    def _pull(self, run: FlowerRun) -> dict[str, bytes]:
        sites, replies = {asked: site for site, (asked, _) in self._posted.items()}, {}
        for asked, reply in run.pull(dict(self._posted.values())).items():
            del self._posted[site := sites[asked]]
            if reply is None:  # the site went offline, or restarted
                self._nodes.pop(site, None)
            else:
                replies[site] = reply
                del self._unanswered[site]
        return replies
