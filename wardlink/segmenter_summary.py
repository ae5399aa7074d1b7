"""What the terminal shows when a segmenter has been trained."""

from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

_PARTS = {"trained_on": "trained on", "held_out": "held out", "external": "left-out site"}


def print_segmenter_summary(results: dict[str, Any], out: Path) -> None:
    table = Table("Site", "Scans of", "Patients", "Dice", "Threshold baseline", box=None)
    for site, found in (*results["sites"].items(), ("all sites", results)):
        for part, words in _PARTS.items():
            if (dice := found[part]) is not None:
                baseline = "" if dice["threshold_dice"] is None else f"{dice['threshold_dice']:.3f}"
                table.add_row(site, words, str(dice["patients"]), f"{dice['dice']:.3f}", baseline)
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(table)
    if results["held_out"] is None and results["external"] is None:
        console.print("No patient was kept out of training, so these figures flatter the network.", soft_wrap=True)
    tested = results["external"] or results["held_out"] or results["trained_on"]
    if tested["dice"] < (tested["threshold_dice"] or 0):
        console.print("The network does worse than the threshold baseline. Train it for longer.", soft_wrap=True)
    console.print(f"Wrote segmenter.safetensors and results.json to {out}", soft_wrap=True)
