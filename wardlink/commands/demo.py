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
    images: Annotated[bool, typer.Option(help="Give some patients a chest X-ray or a CT.")] = True,
) -> None:
    """Run a whole study on generated hospitals. Nothing is downloaded."""
    from wardlink_client.scans.cache_folder import using_cache_folder
    from wardlink_simulations.demo import write_demo

    study, tables = write_demo(out / "demo-data", seed, images)
    typer.echo(f"Generated {len(tables)} hospitals in {study.parent}. The first run also compiles the fast loops.")
    with using_cache_folder(study.parent / "cache"):
        print_summary(wardlink.simulate(study, tables, out=out, seed=seed, progress=True).results, out)
