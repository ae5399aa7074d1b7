"""What went wrong with a site's scans: listed for its staff, and only counted for anyone else."""

import hashlib
import warnings
from collections import Counter
from pathlib import Path

import pandas as pd

from wardlink_client.scans.store import PRIVATE
from wardlink_common.files import write_atomically
from wardlink_common.spreadsheets import csv_bytes


class ScanWarning(UserWarning):
    """Some scans need a look. The message names files, so it stays at the site."""


class Problems:
    def __init__(self) -> None:
        self._found: dict[tuple[str, Path, str], str] = {}

    def add(self, patient: str, path: Path, kind: str, cause: str) -> None:
        self._found[patient, path, kind] = cause

    def counts(self) -> Counter[str]:
        return Counter(kind for _, _, kind in self._found)

    def report(self, label: str, cache: Path) -> None:
        if not self._found:
            return
        lines = [(patient, str(path), kind, cause) for (patient, path, kind), cause in self._found.items()]
        content = csv_bytes(pd.DataFrame(lines, columns=["id", "path", "problem", "cause"]))
        listing = cache / "problems" / f"{hashlib.sha256(content).hexdigest()[:12]}.csv"
        write_atomically({listing: content}, PRIVATE)
        _, path, kind, cause = lines[0]
        warnings.warn(
            f"{label}: {listing} lists {len(lines)} problem(s) with scans. The first is {path} ({kind}). {cause}",
            ScanWarning,
            stacklevel=2,
        )
