"""`wardlink demo`"""

from pathlib import Path
from typing import Annotated

import typer

import wardlink
from wardlink.summary import print_summary

commands = typer.Typer()


@commands.command()
def demo(
    out: Annotated[Path, typer.Option(help="The folder for the data and the results.")] = Path("wardlink-demo"),
    seed: int = 0,
) -> None:
    """Run a whole study on generated hospitals. Nothing is downloaded."""
    from wardlink_simulations.demo import write_demo

    study, tables = write_demo(out / "demo-data", seed)
    typer.echo(f"Generated {len(tables)} hospitals in {study.parent}. The first run also compiles the fast loops.")
    print_summary(wardlink.simulate(study, tables, out=out, seed=seed, progress=True).results, out)
