"""What a study is run for: fitting a model, say, or validating a saved one."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from wardlink_common.federation import Federation, Job
from wardlink_common.protocol.messages import Welcome


@dataclass
class Facts:
    """How the run has gone so far. It is kept up to date, so a task reads it after its last question."""

    welcomes: dict[str, Welcome]
    sent: Counter[str]
    """Bytes from each site."""
    received: Counter[str]
    """Bytes to each site."""
    rounds: int = 1
    questions: Counter[str] = field(default_factory=Counter)
    """How often each kind was asked."""


class TaskResult(Protocol):
    @property
    def results(self) -> dict[str, Any]:
        """The content of results.json."""

    def save(self, folder: Path) -> None: ...


Result = TypeVar("Result", bound=TaskResult)
Task = Callable[[Federation, Facts], Job[Result]]
"""Its questions must depend only on the study, the seed and the answers: a resumed run asks them again."""
