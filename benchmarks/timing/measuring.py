"""Runs each trial in a fresh process, and keeps its figures, so that a stopped run goes on from where it was."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from timing.call import NOT_INSTALLED
from timing.trials import WARDLINK, Case, Trial

BENCHMARKS = Path(__file__).parents[1]
FAILED = "failed"


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float
    accuracy: str = ""
    imports: dict[str, float] = field(default_factory=lambda: {"wall": 0.0, "cpu": 0.0})

    def with_imports(self) -> "Cost":
        return replace(self, wall=self.wall + self.imports["wall"], cpu=self.cpu + self.imports["cpu"])


Outcome = Cost | str
"""Or why there is none."""


@dataclass(frozen=True)
class Bench:
    interpreters: Mapping[str, str]
    """By tool, where it is not this one."""
    skipped: Sequence[str]
    again: bool
    """Discard Wardlink's saved figures."""

    def measure(self, case: Case, folder: Path) -> list[tuple[Trial, Outcome]]:
        if not (ready := folder / "ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            case.prepare(folder)
            ready.touch()
        return [(trial, self._outcome(case, trial, folder)) for trial in case.trials]

    def _outcome(self, case: Case, trial: Trial, folder: Path) -> Outcome:
        saved = folder / f"{trial.tool}, {trial.label}.json"
        if saved.exists() and not (self.again and trial.tool == WARDLINK):
            return Cost(**json.loads(saved.read_text()))
        if any(trial.tool.casefold().startswith(name.casefold()) for name in self.skipped):
            return "skipped"
        print(f"{folder.parent.name}, {folder.name}: {saved.stem}", file=sys.stderr, flush=True)
        saved.unlink(missing_ok=True)
        log = saved.with_suffix(".log")
        status = max(self._run(trial, folder, log) for _ in range(trial.runs))
        if status == NOT_INSTALLED and trial.tool != WARDLINK:
            return "not installed"
        if status:
            print(f"It failed: see {log}", file=sys.stderr)
            return FAILED
        found = json.loads((folder / "process.json").read_text())
        found |= json.loads((folder / "call.json").read_text()) if trial.job else {}
        result = trial.result(folder) if trial.result else found.pop("result", None)
        cost = Cost(**found, accuracy="" if result is None else case.judge(folder, result))
        saved.write_text(json.dumps(asdict(cost)))
        return cost

    def _run(self, trial: Trial, folder: Path, log: Path) -> int:
        shutil.rmtree(folder / "out", ignore_errors=True)
        (folder / "out").mkdir()
        python = self.interpreters.get(trial.tool, sys.executable)
        job = ["-m", "timing.call", "call.json", trial.job, json.dumps(trial.arguments)]
        timed = [python, *(job if trial.job else trial.arguments)]
        path = os.pathsep.join(filter(None, [str(BENCHMARKS), os.environ.get("PYTHONPATH")]))
        with log.open("wb") as output:
            return subprocess.call(
                [sys.executable, BENCHMARKS / "timing" / "stopwatch.py", "process.json", *timed],
                cwd=folder,
                env=os.environ | {"PYTHONPATH": path},
                stdout=output,
                stderr=output,
            )
