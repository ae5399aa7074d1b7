"""`wardlink report`"""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def report(
    results: Annotated[Path, typer.Argument(help="A study's output folder, or its results.json.")],
    out: Annotated[Path | None, typer.Option(help="The page to write; by default, beside the results.")] = None,
    pseudonyms: Annotated[bool, typer.Option("--pseudonyms", help="Show hospitals as Site 1, Site 2, ...")] = False,
) -> None:
    """Draw a study's report again from its results. No site is asked anything."""
    from wardlink_server.report.redraw import redraw_report

    typer.echo(f"Report: {redraw_report(results, out, pseudonyms)}")
