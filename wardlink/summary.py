"""What the terminal shows when a study ends."""

from pathlib import Path
from typing import Any

import typer


def print_summary(results: dict[str, Any], out: Path) -> None:
    sites, metric = results["sites"], "auc" if results["study"]["outcome"]["kind"] == "binary" else "c_index"
    patients = sum(site["patients"] for site in sites.values())
    typer.echo(f"{results['study']['name']}: {patients} patients at {len(sites)} sites, {results['rounds']} rounds\n")
    typer.echo(f"  {'model':<14}{'weight':>8}{'left-out ' + ('AUC' if metric == 'auc' else 'C'):>15}")
    for model, tested in results["held_out"].items():
        weight = f"{results['weights'][model]:.2f}" if model in results["weights"] else ""
        found = "-" if tested[metric] is None else f"{tested[metric]:.3f}"
        typer.echo(f"  {model:<14}{weight:>8}{found:>15}")
    for note in results["notes"]:
        typer.echo(f"\nNote: {note}")
    typer.echo(f"\nReport: {out / 'report.html'}\nModel:  {out / 'model.wardlink'}")
