"""What is timed: a case is one feature on one input, and a trial is one tool's run of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

WARDLINK = "Wardlink"
COMMAND_LINE, PYTHON, FLOWER = "command line", "Python", "Flower"
SEED = 7919
"""Of all generated inputs. No learner's setting was chosen on them."""


@dataclass(frozen=True)
class Trial:
    tool: str
    interface: str
    arguments: tuple[Any, ...]
    job: str | None = None
    """MODULE:FUNCTION, as in call.py. Without one, the arguments are those of `python`."""
    variant: str = ""
    result: Callable[[Path], Any] | None = None
    """For a command: reads from the case's folder what a job would have returned."""
    runs: int = 1
    """Only the last counts."""

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.interface, self.variant]))


@dataclass(frozen=True)
class Case:
    input: str
    prepare: Callable[[Path], object]
    """Writes the input to the folder in which the trials run."""
    trials: Sequence[Trial]
    """Python calls come first, so that they compile any loop that a command needs."""
    judge: Callable[[Path, Any], str] = lambda folder, result: str(result)
    """From a trial's result to its accuracy."""


@dataclass(frozen=True)
class Feature:
    work: str
    """What each side does."""
    sizes: dict[str, Case]
    by_default: bool = True
    tenfold: bool = False
    """The large input is ten times the small one, so their ratio is of interest."""


def call(function: str, *arguments: Any, variant: str = "") -> Trial:
    return Trial(WARDLINK, PYTHON, arguments, f"timing.api_calls:{function}", variant)


def command(
    line: str, result: Callable[[Path], Any] | None = None, interface: str = COMMAND_LINE, variant: str = ""
) -> Trial:
    return Trial(WARDLINK, interface, ("-m", "wardlink", *line.split()), None, variant, result)


def peer(tool: str, job: str, *arguments: Any, interface: str = PYTHON, runs: int = 1) -> Trial:
    return Trial(tool, interface, arguments, f"peers.{job}", runs=runs)
