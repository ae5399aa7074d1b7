"""A real Flower federation on this machine: the coordinator's server with TLS, and one keyed agent process a site."""

import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from wardlink_client.site import Site
from wardlink_common.enrolment.documents import Card
from wardlink_common.enrolment.identity import Identity
from wardlink_common.errors import FederationError
from wardlink_common.processes import child_process
from wardlink_server.coordinator.home import CoordinatorHome
from wardlink_server.courier import exchange
from wardlink_server.flower.resident_courier import ResidentCourier
from wardlink_server.message_link import MessageLink
from wardlink_simulations import site_process

HOST = "127.0.0.1"
MOST_SITES = 40
"""Each site's process takes up to 0.4 GB."""


class _Parties:
    """The child processes, which all end with the stack."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        self._stack, self._folder = stack, folder
        self._running: dict[str, tuple[subprocess.Popen[bytes], Path]] = {}

    def start(self, name: str, module: str, *arguments: str) -> "subprocess.Popen[bytes]":
        log = self._folder / f"{len(self._running)}.log"
        environment = {"FLWR_HOME": str(self._folder), "no_proxy": HOST, "NO_PROXY": HOST}
        child = self._stack.enter_context(child_process([sys.executable, "-m", module, *arguments], log, environment))
        self._running[name] = child, log
        return child

    def check(self, waiting_for: Sequence[str] = ()) -> None:
        for name, (child, log) in self._running.items():
            if child.poll() is not None:
                last = log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise FederationError(f"{name} stopped unexpectedly (exit status {child.returncode}). {last}".strip())


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def loopback_link(sites: Sequence[Site]) -> Iterator[MessageLink]:
    if len(sites) > MOST_SITES:
        raise FederationError(f"Flower on one machine takes at most {MOST_SITES} sites. Use the local transport.")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wardlink-")))
        home, parties = CoordinatorHome.create(folder, HOST, free_port()), _Parties(stack, folder)
        identities = {site.name: Identity() for site in sites}
        for number, identity in enumerate(identities.values()):
            home.add(Card(name=f"site{number}", key=identity.public))  # a simulated site may have any name
        parties.start("The SuperLink", "wardlink_server.flower.superlink", str(folder))
        agents = [parties.start(f"Site '{site.name}'", site_process.__name__) for site in sites]
        for site, agent in zip(sites, agents, strict=True):
            assert agent.stdin is not None
            with suppress(BrokenPipeError):  # the next check names the process that died
                agent.stdin.write(site_process.handover(site, home.invite, identities[site.name]))
                agent.stdin.flush()
        roster = {name: identity.public for name, identity in identities.items()}
        courier = stack.enter_context(closing(ResidentCourier(home, roster)))
        yield MessageLink(tuple(roster), partial(exchange, courier, parties.check))
