"""Child processes that never outlive their parent, even if it is killed."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def child_process(command: list[str], log: Path, environment: Mapping[str, str]) -> Iterator["subprocess.Popen[bytes]"]:
    """The child should call `exit_with_parent`. It runs in its log's folder, out of reach of Ctrl-C."""
    with log.open("ab") as output:
        child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=log.parent,
            env={**os.environ, **environment},
            start_new_session=True,
        )
    try:
        yield child
    finally:
        child.kill()
        child.wait()
        with suppress(BrokenPipeError):
            child.communicate()


def exit_with_parent() -> None:
    """The parent holds the other end of standard input, which therefore closes when the parent ends."""

    def watch() -> None:
        while os.read(sys.stdin.fileno(), 4096):
            pass
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
