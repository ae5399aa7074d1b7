"""A finished study, and its output files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from wardlink_common.files import write_atomically
from wardlink_common.model_file import Model, model_bytes
from wardlink_common.spreadsheets import csv_bytes
from wardlink_server.bedside_card import render_card
from wardlink_server.report.page import render_report


def results_bytes(results: dict[str, Any]) -> bytes:
    return json.dumps(results, indent=2, allow_nan=False).encode()


def report_files(results: dict[str, Any], folder: Path) -> dict[Path, bytes]:
    """results.json, and the page that `wardlink report` would draw from it."""
    saved = results_bytes(results)
    return {folder / "report.html": render_report(json.loads(saved)).encode(), folder / "results.json": saved}


@dataclass(frozen=True)
class StudyResult:
    model: Model
    results: dict[str, Any]

    @property
    def coefficients(self) -> pd.DataFrame:
        columns = ["term", "coef", "se", "ratio", "low", "high", "p"]
        table = pd.DataFrame(self.results["adjusted"]["coefficients"], columns=columns)
        return table.astype(dict.fromkeys(columns[1:], float))

    def save(self, folder: Path) -> None:
        files = {
            folder / "model.wardlink": model_bytes(self.model),
            folder / "coefficients.csv": csv_bytes(self.coefficients),
        }
        if self.results.get("bedside"):
            files[folder / "card.html"] = render_card(self.results).encode()
        replacing = (folder / "model.wardlink").exists()
        write_atomically(files | report_files(self.results, folder))
        if replacing:
            for path in {folder / "card.html", folder / "report-pseudonyms.html"} - files.keys():
                path.unlink(missing_ok=True)  # it would pass for the new model's
