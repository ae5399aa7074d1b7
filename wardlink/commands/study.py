"""`wardlink study`"""

from pathlib import Path
from typing import Annotated

import typer

from wardlink_common.errors import WardlinkError
from wardlink_common.files import write_atomically

commands = typer.Typer()
study = typer.Typer(no_args_is_help=True, help="Write a study file.")
commands.add_typer(study, name="study")


@study.command()
def init(
    table: Annotated[Path, typer.Argument(help="A table with one row a patient.")],
    out: Annotated[Path, typer.Option(help="The study file to write.")] = Path("study.toml"),
    id_column: Annotated[str | None, typer.Option("--id", help="The id column, if the guess is wrong.")] = None,
    event: Annotated[str | None, typer.Option(help="The column that says whether the event happened.")] = None,
    time: Annotated[str | None, typer.Option(help="The column with the time to it.")] = None,
) -> None:
    """Draft a commented study file from one local table."""
    from wardlink_client.tables.draft import draft_study
    from wardlink_client.tables.reading import read_table

    if out.exists():
        raise WardlinkError(f"{out} already exists. Choose another name.")
    wanted = [name for name in (id_column, event, time) if name]
    draft = draft_study(
        read_table(table, str(table), wanted=wanted), table.name.split(".")[0] or "study", id_column, event, time
    )
    write_atomically({out: draft.text.encode()})
    for warning in draft.warnings:
        typer.echo(f"Note: {warning}")
    typer.echo(f"Wrote {out}")
