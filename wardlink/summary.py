"""What the terminal shows when a study ends."""

from pathlib import Path
from typing import Any

import typer


def print_summary(results: dict[str, Any], out: Path) -> None:
    task = results.get("task", "fit")
    if task == "segmenter":
        from wardlink.segmenter_summary import print_segmenter_summary

        print_segmenter_summary(results, out)
        return
    if task == "feasibility":
        for name, site in results["sites"].items():
            typer.echo(f"{name}: {site['patients']} patients, events: {site['events'] or 'withheld'}")
    else:
        _print_performance(results)
    for note in results.get("notes", ()):
        typer.echo(f"\nNote: {note}")
    if refusal := results.get("adjusted", {}).get("refusal"):
        typer.echo(f"\nNote: No adjusted model was fitted: {refusal}.")
    typer.echo(f"\nReport: {out / 'report.html'}")
    if task == "fit":
        typer.echo(f"Model:  {out / 'model.wardlink'}")


def _print_performance(results: dict[str, Any]) -> None:
    from wardlink_server.report.sections.opening import answers, headline_test
    from wardlink_server.report.view import View
    from wardlink_server.report.wording import TESTS

    view, sites = View(results), results["sites"]
    patients, test = sum(site["patients"] for site in sites.values()), headline_test(view)
    typer.echo(f"{results['study']['name']}: {patients} patients at {len(sites)} sites, {results['rounds']} rounds\n")
    typer.echo(f"  {'model':<14}{'weight':>8}   {view.primary_name} in {TESTS[test]}")
    for model in (*results["weights"], "ensemble"):
        weight = f"{results['weights'][model]:.2f}" if model in results["weights"] else ""
        found = view.get(test, model, view.primary)
        typer.echo(f"  {model:<14}{weight:>8}   {'-' if found is None else f'{found:.3f}'}")
    for answer in answers(view):
        typer.echo(f"\n{answer.question}\n  {answer.verdict}")
