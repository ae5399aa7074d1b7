"""Flower's own programs on loopback, as a federation that has never heard of Wardlink runs them."""

import json
import os
import socket
import sys
from contextlib import suppress
from pathlib import Path

from deployment import until
from wardlink_simulations.parties import free_port

PROGRAMS = Path(sys.executable).parent


class StockFlower:
    """A SuperLink, and a SuperNode for each of the deployment's sites."""

    def __init__(self, fed):
        self.fed, port = fed, free_port()
        self._start("flower-superlink", "superlink", "--insecure", "--host", "127.0.0.1", "--port", port)
        until(lambda: _listens(port), "the stock SuperLink")
        for name, site in fed.sites.items():
            own = ("--host", "127.0.0.1", "--port", free_port(), "--node-config", f'wardlink-site="{site.folder}"')
            self._start("flower-supernode", f"node-{name}", "--insecure", "--superlink", f"127.0.0.1:{port}", *own)
        (fed.folder / "flwr").mkdir()
        connection = f'[superlink]\ndefault = "ours"\n[superlink.ours]\naddress = "127.0.0.1:{port}"\ninsecure = true\n'
        (fed.folder / "flwr" / "config.toml").write_text(connection)

    def run(self, app, **config):
        """The process of `flwr run`, which follows the run to its end."""
        settings = " ".join(f"{key}={json.dumps(value, default=str)}" for key, value in config.items())
        self._start("flwr", "flwr", "run", app, "ours", "--stream", "--run-config", settings)
        return self.fed.processes["flwr"]

    def _start(self, program, party, *arguments):
        fed, path = self.fed, f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
        fed.launch(party, PROGRAMS / program, *arguments, FLWR_HOME=str(fed.folder / party), PATH=path)
        fed.callback(_stop, fed.processes[party])


def _stop(process):
    """Gently, so that it takes its own children with it."""
    process.terminate()
    process.wait(60)


def _listens(port):
    with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
