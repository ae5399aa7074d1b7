"""`wardlink simulate`"""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

import wardlink
from wardlink.summary import print_summary
from wardlink_common.devices import Device

commands = typer.Typer()


@commands.command()
def simulate(
    study: Annotated[Path, typer.Argument(help="The study file.")],
    tables: Annotated[list[Path], typer.Argument(help="One table a site, named by the file's stem.")],
    out: Annotated[Path, typer.Option(help="The folder for the model, report and results.")],
    site_column: Annotated[str | None, typer.Option(help="Split the rows into sites by this column.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = 0,
    min_patients: Annotated[int, typer.Option(min=1, help="The simulated sites' privacy minimum.")] = 10,
    transport: Annotated[
        Literal["local", "flower"], typer.Option(help="In this process, or through Flower on loopback.")
    ] = "local",
    device: Annotated[Device, typer.Option(help="Where the sites compute.")] = "auto",
    feasibility: Annotated[bool, typer.Option("--feasibility", help="Describe the data; train nothing.")] = False,
) -> None:
    """Run a study on this machine, with each table as a site."""
    from wardlink_simulations.parties import starting_early

    with starting_early() if transport == "flower" else nullcontext():
        simulation = wardlink.simulate(
            study,
            tables,
            out=out,
            site_column=site_column,
            seed=seed,
            min_patients=min_patients,
            transport=transport,
            device=device,
            feasibility=feasibility,
            progress=True,
        )
    print_summary(simulation.results, out)
