"""A stock SuperLink that ends when its standard input closes, so that it cannot outlive its parent."""

import sys
from importlib.metadata import entry_points
from pathlib import Path

from wardlink_common.processes import exit_with_parent


def superlink_command(port: int, authority: Path, certificate: Path, key: Path) -> list[str]:
    """Always on loopback: its one port also serves the Control API, which has no authentication."""
    return [
        *(sys.executable, "-m", __spec__.name, "--host", "127.0.0.1", "--port", str(port)),
        *("--isolation", "process", "--enable-supernode-auth", "--ssl-ca-certfile", str(authority)),
        *("--ssl-certfile", str(certificate), "--ssl-keyfile", str(key)),
    ]


if __name__ == "__main__":
    exit_with_parent()
    entry_points(group="console_scripts")["flower-superlink"].load()()
