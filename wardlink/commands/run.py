"""`wardlink run`"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def run(
    study: Annotated[Path, typer.Argument(help="The study file.")],
    server: Annotated[Path, typer.Option(help="The coordinator's folder.")],
    out: Annotated[Path, typer.Option(help="The folder for the results and, until they are there, the journal.")],
    feasibility: Annotated[bool, typer.Option("--feasibility", help="Only count patients and check the data.")] = False,
    model: Annotated[Path | None, typer.Option(help="Test this saved model, and fit none.")] = None,
    site: Annotated[list[str] | None, typer.Option(help="A site to take part. By default, all enrolled.")] = None,
    without: Annotated[list[str] | None, typer.Option(help="A site to leave out.")] = None,
    purpose: Annotated[str, typer.Option(help="Shown to each site's approver.")] = "",
    investigator: Annotated[str, typer.Option(help="Shown to each site's approver.")] = "",
    ethics: Annotated[str, typer.Option(help="The ethics reference, shown to each site's approver.")] = "",
    seed: Annotated[int, typer.Option(min=0, help="Seeds the coordinator's choices, never a site's noise.")] = 0,
    rounds: Annotated[int | None, typer.Option(min=1, help="The budget of rounds that the sites approve.")] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Discard an unfinished run in the output folder.")] = False,
) -> None:
    """Propose a study to the sites, wait for their approval and run it. Given again, it resumes."""
    from wardlink.progress import round_progress, say
    from wardlink.summary import print_summary
    from wardlink_server.coordinator.conduct import conduct
    from wardlink_server.coordinator.home import CoordinatorHome
    from wardlink_server.coordinator.proposing import Request, propose
    from wardlink_server.flower.resident_courier import ResidentCourier

    home = CoordinatorHome.open(server)
    request = Request(study, feasibility, model, site or (), without or (), seed, rounds, purpose, investigator, ethics)
    proposal, job = propose(home, request)
    with closing(ResidentCourier(home, proposal.roster)) as courier, round_progress(shown=True) as progress:
        result = conduct(home, proposal, job, courier, out, restart=restart, say=say, progress=progress)
    print_summary(result.results, out)
