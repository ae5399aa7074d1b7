"""`wardlink explain`"""

from pathlib import Path
from typing import Annotated

import typer

import wardlink
from wardlink_common.files import refuse_overwriting, write_atomically

commands = typer.Typer()


@commands.command()
def explain(
    model: Annotated[Path, typer.Argument(help="A model.wardlink file.")],
    table: Annotated[Path, typer.Argument(help="Patients: a table like the study's, or a site's mapping file.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write. It names patients, so keep it at the site.")],
    pick: Annotated[int, typer.Option(min=1, help="How many patients to pick.")] = 5,
    features: Annotated[int, typer.Option(min=1, help="How many features to show for each.")] = 5,
    seed: int = 0,
) -> None:
    """Pick a few patients who show how the model behaves, and explain each with LIME."""
    from wardlink.api import explanations
    from wardlink_common.spreadsheets import csv_bytes

    refuse_overwriting(out, [model, table])
    found = explanations.explain(wardlink.load_model(model), table, pick, features, seed)
    write_atomically({out: csv_bytes(found)})
    typer.echo(f"Wrote the explanations to {out}")
