"""What the coordinator's and the site's backup commands share."""

import os
from pathlib import Path
from typing import Annotated

import typer

BackupFile = Annotated[Path, typer.Argument(help="The backup. WARDLINK_PASSPHRASE saves being asked.")]


def passphrase(new: bool) -> str:
    """Never an option, which other users of the machine could read."""
    given = os.environ.get("WARDLINK_PASSPHRASE")
    return given or str(typer.prompt("Passphrase", hide_input=True, confirmation_prompt=new))
