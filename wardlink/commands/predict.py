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
    table: Annotated[Path, typer.Argument(help="Patients: a table like the study's, or a site's mapping file.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    learners: Annotated[bool, typer.Option("--learners", help="Add each learner's score.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add what raised and lowered each score.")] = False,
    reference: Annotated[
        Path | None, typer.Option(help="Local patients with scans, for a model that harmonises image features.")
    ] = None,
) -> None:
    """Give each patient's risk by the horizon, and a score in which higher is worse."""
    from wardlink_common.spreadsheets import csv_bytes

    refuse_overwriting(out, [model, table, reference or table])
    predictor = wardlink.load_model(model)
    risks = (predictor if reference is None else predictor.adapted_to(reference)).predict(table, learners, explain)
    write_atomically({out: csv_bytes(risks)})
    typer.echo(f"Wrote {len(risks)} rows to {out}")
