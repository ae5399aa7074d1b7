"""A progress bar over a study's rounds."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from wardlink_common.questions.base import Question
from wardlink_server.run import Progress

USUAL_ROUNDS = 70
_STAGES = {
    "TreeCells": "Growing trees",
    "Gradient": "Fitting learners",
    "ValidationLoss": "Tuning",
    "ScoreMoments": "Weighting the ensemble",
    "ScoreHistogram": "Weighting the ensemble",
    "IpcwSums": "Weighting the ensemble",
    "RiskSums": "Calibrating risk",
    "Performance": "Testing at left-out sites",
    "SegmenterUpdate": "Training the network",
    "SegmenterDice": "Measuring Dice",
    "Information": "Fitting the adjusted model",
}


def say(line: str) -> None:
    """On standard error, above the bar if there is one."""
    print(line, file=sys.stderr, flush=True)


@contextmanager
def round_progress(shown: bool) -> Iterator[Progress]:
    console = Console(stderr=True)
    columns = [
        progress.TextColumn("{task.description:<27}"),
        progress.BarColumn(),
        progress.TextColumn("round {task.completed}"),
        progress.TimeElapsedColumn(),
    ]
    hidden = not (shown and (console.is_terminal or console.is_jupyter))
    with progress.Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("Preparing", total=USUAL_ROUNDS)

        def advance(number: int, questions: Sequence[Question]) -> None:
            kinds = {type(question).__name__ for question in questions}
            stage = next((stage for kind, stage in _STAGES.items() if kind in kinds), None)
            bar.update(task, description=stage, completed=number, total=max(USUAL_ROUNDS, number + 2))

        yield advance
