"""A real Flower federation on this machine: a stock SuperLink with TLS, and one keyed agent process a site."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from wardlink_client.site import Site
from wardlink_common.errors import FederationError
from wardlink_common.processes import child_process
from wardlink_server.certificates import new_authority, new_server_credential
from wardlink_server.flower.channel import GridChannel
from wardlink_server.flower.runtime import open_grid, register_sites
from wardlink_server.flower.superlink import superlink_command
from wardlink_server.message_link import MessageLink
from wardlink_simulations import site_process

HOST = "127.0.0.1"
MOST_SITES = 40
"""Each site's process takes about 0.4 GB."""


class _Parties:
    """The child processes, which all end with the stack."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        self._stack, self._folder = stack, folder
        self._running: dict[str, tuple[subprocess.Popen[bytes], Path]] = {}

    def start(self, name: str, command: list[str]) -> "subprocess.Popen[bytes]":
        log = self._folder / f"{len(self._running)}.log"
        environment = {"FLWR_HOME": str(self._folder), "FLWR_LOG_LEVEL": "WARNING"}
        child = self._stack.enter_context(child_process(command, log, environment))
        self._running[name] = child, log
        return child

    def check(self, waiting_for: Sequence[str] = ()) -> None:
        for name, (child, log) in self._running.items():
            if child.poll() is not None:
                last = log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise FederationError(f"{name} stopped unexpectedly (exit status {child.returncode}). {last}".strip())


@contextmanager
def loopback_link(sites: Sequence[Site]) -> Iterator[MessageLink]:
    if len(sites) > MOST_SITES:
        raise FederationError(f"Flower on one machine takes at most {MOST_SITES} sites. Use the local transport.")
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, no_proxy=HOST, NO_PROXY=HOST))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wardlink-")))
        parties = _Parties(stack, folder)
        agents = [parties.start(f"Site '{site.name}'", [sys.executable, "-m", site_process.__name__]) for site in sites]
        address, authority = _start_superlink(parties, folder)

        keys = {site.name: ec.generate_private_key(ec.SECP384R1()) for site in sites}
        public = {
            name: key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
            for name, key in keys.items()
        }
        nodes = register_sites(address, authority, public)
        for site, agent in zip(sites, agents, strict=True):
            assert agent.stdin is not None
            with suppress(BrokenPipeError):  # the next check names the process that died
                agent.stdin.write(site_process.handover(site, address, authority, keys[site.name]))
                agent.stdin.flush()
        channel = GridChannel(stack.enter_context(open_grid(address, authority)), nodes, parties.check)
        channel.wait_until_online()
        yield MessageLink(tuple(nodes), channel)


def _start_superlink(parties: _Parties, folder: Path) -> tuple[str, bytes]:
    """Its address, once it listens, and the certificate that vouches for it."""
    authority = new_authority(days=30)
    server = new_server_credential(authority, [HOST], days=30)
    files = {
        "authority.pem": authority.certificate_pem,
        "server.pem": server.certificate_pem,
        "server.key": server.key_pem,
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    parties.start("The SuperLink", superlink_command(port, *(folder / name for name in files)))
    while True:
        parties.check()
        with suppress(ConnectionRefusedError), socket.create_connection((HOST, port)):
            return f"{HOST}:{port}", authority.certificate_pem
        time.sleep(0.05)
