"""The `wardlink` command."""

import atexit
import gc
import signal
import sys
import warnings
from typing import Annotated

import typer

from wardlink_common.discovery import import_all
from wardlink_common.errors import WardlinkError

# A traceback that showed local variables would print patients' data.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for module in import_all("wardlink.commands"):
    app.add_typer(module.commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        from wardlink_common.version import VERSION

        typer.echo(f"wardlink {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Hospitals build and test an outcome model together while every patient record stays at home."""


def main() -> None:
    atexit.register(gc.freeze)  # or the last search for garbage would take longer than many a command's work
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # so that clean-up runs
    warnings.formatwarning = lambda message, *where, **rest: f"Note: {message}\n"
    try:
        app(prog_name="wardlink")
    except WardlinkError as error:
        sys.exit(f"Error: {error}")
