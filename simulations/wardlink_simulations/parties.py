"""The coordinator's hold on the process that runs a simulation's SuperLink and sites. It is quick to import."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wardlink_common.errors import FederationError

HOST = "127.0.0.1"
_started_early: list["Parties"] = []


class Parties(ExitStack):
    """They start at once and end with the stack, or with this process, even if it is killed."""

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="wardlink-")))
        self._log = self.folder / "parties.log"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "wardlink_simulations.parties_process", self.folder],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | {"FLWR_HOME": str(self.folder), "no_proxy": HOST, "NO_PROXY": HOST},
                start_new_session=True,  # out of reach of Ctrl-C
            )
        self.callback(self._process.communicate)
        self.callback(self._process.terminate)

    def hand_over(self, sites: bytes) -> None:
        """On standard input, so that the patients touch no disk."""
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):  # the next check says why
            self._process.stdin.write(len(sites).to_bytes(8) + sites)
            self._process.stdin.flush()

    def check(self, waiting_for: Sequence[str] = ()) -> None:
        if (status := self._process.poll()) is not None:
            raise FederationError(f"The simulated federation failed: {last_line(self._log) or f'exit status {status}'}")


def parties_for_a_run() -> Parties:
    return _started_early.pop() if _started_early else Parties()


@contextmanager
def starting_early() -> Iterator[None]:
    """The next run's parties do their imports while this process does its own."""
    with Parties() as parties:
        _started_early.append(parties)
        try:
            yield
        finally:
            _started_early.clear()


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def last_line(log: Path) -> str:
    return log.read_text(errors="replace").strip().rpartition("\n")[2]
