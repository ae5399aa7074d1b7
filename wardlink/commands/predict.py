"""`wardlink predict`"""

from pathlib import Path
from typing import Annotated

import typer

import wardlink
from wardlink_common.files import refuse_overwriting, write_atomically

commands = typer.Typer()


@commands.command()
def predict(
    model: Annotated[Path, typer.Argument(help="A model.wardlink file.")],
    table: Annotated[Path, typer.Argument(help="Patients, with the study's id and feature columns.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    learners: Annotated[bool, typer.Option("--learners", help="Add each learner's score.")] = False,
) -> None:
    """Give each patient's risk by the horizon, and a score in which higher is worse."""
    from wardlink_common.spreadsheets import csv_bytes

    refuse_overwriting(out, [model, table])
    risks = wardlink.load_model(model).predict(table, learners)
    write_atomically({out: csv_bytes(risks)})
    typer.echo(f"Wrote {len(risks)} rows to {out}")
