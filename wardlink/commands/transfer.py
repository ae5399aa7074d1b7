"""`wardlink validate` and `wardlink recalibrate`"""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()

SavedModel = Annotated[Path, typer.Argument(help="A model.wardlink file.")]
_MEASURES = {
    "c_index": "Harrell's C",
    "auc": "AUC",
    "brier": "Brier score",
    "observed_expected": "observed / expected",
    "calibration_slope": "calibration slope",
}


@commands.command()
def validate(
    model: SavedModel,
    tables: Annotated[list[Path], typer.Argument(help="One table a site, with outcomes.")],
    out: Annotated[Path, typer.Option(help="The folder for the report and results.")],
    study: Annotated[Path | None, typer.Option(help="A study file to use in place of the model's own.")] = None,
    site_column: Annotated[str | None, typer.Option(help="Split the rows into sites by this column.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same noise.")] = 0,
    min_patients: Annotated[int, typer.Option(min=1, help="The simulated sites' privacy minimum.")] = 10,
) -> None:
    """Test a saved model on this machine, with each table as a new site."""
    from wardlink.api import transfer

    results = transfer.validate(
        model,
        tables,
        study=study,
        out=out,
        site_column=site_column,
        seed=seed,
        min_patients=min_patients,
        progress=True,
    )
    tested = results["external"]["ensemble"]
    for key, name in _MEASURES.items():
        if key in tested:
            ends = tested["intervals"].get(key)
            found = f"{tested[key]:.3f} ({ends[0]:.3f} to {ends[1]:.3f})" if ends else "not estimable"
            typer.echo(f"  {name:<22}{found}")
    typer.echo(f"\nReport: {out / 'report.html'}")


@commands.command()
def recalibrate(
    model: SavedModel,
    table: Annotated[Path, typer.Argument(help="This hospital's patients, with outcomes.")],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    slope: Annotated[bool | None, typer.Option(help="Fit the slope too. By default, from 100 events.")] = None,
) -> None:
    """Fit a saved model's risks to one hospital. Nothing leaves this machine."""
    from wardlink.api import transfer

    found = transfer.recalibrate(model, table, out=out, slope=slope)
    typer.echo(f"  {'on these patients':<22}{'before':>8}{'after':>8}")
    for key, name in _MEASURES.items():
        if key in found.before and key in found.after:
            typer.echo(f"  {name:<22}{found.before[key][0]:>8.3f}{found.after[key][0]:>8.3f}")
    typer.echo(f"\nWrote {out}")
