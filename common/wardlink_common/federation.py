"""How a method asks its questions, and the scheduler that makes them share rounds.

A method is straight-line async code. `gather` runs several side by side, and a round closes when all
are waiting, so a study costs its longest chain of questions. The coroutines are driven directly, not
by asyncio, which makes the rounds repeatable and lets a study run inside another event loop.
"""

import types
from collections.abc import Callable, Coroutine, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from wardlink_common.arrays import Floats
from wardlink_common.policy import Policy
from wardlink_common.questions.base import Question
from wardlink_common.study import Study

Result = TypeVar("Result")
Other = TypeVar("Other")
Job = Coroutine[Any, Any, Result]
Reply = Floats | dict[str, Floats]
AskRound = Callable[[Sequence[Question]], Sequence[Reply]]


@types.coroutine
def _ask(questions: list[Question]) -> Generator[list[Question], Sequence[Reply], Sequence[Reply]]:
    return (yield questions)


@dataclass(frozen=True)
class Federation:
    study: Study
    sizes: dict[str, int]
    """The number of rows at each site."""
    policy: Policy
    """The strictest of the sites' minimums."""
    seed: int

    @property
    def sites(self) -> tuple[str, ...]:
        return tuple(self.sizes)

    async def total(self, question: Question) -> Floats:
        """The masked sum of the sites' answers."""
        return cast(Floats, (await _ask([question]))[0])

    async def each(self, question: Question) -> dict[str, Floats]:
        """One answer per site, for a kind of question whose answers are named."""
        return cast(dict[str, Floats], (await _ask([question]))[0])

    async def gather(self, jobs: Iterable[Job[Result]]) -> list[Result]:
        """Run the jobs in shared rounds and return their results in order."""
        running = dict(enumerate(jobs))
        results: dict[int, Result] = {}
        replies: dict[int, Sequence[Reply] | None] = dict.fromkeys(running)
        try:
            while replies:
                questions: list[Question] = []
                spans = {}
                for index, reply in replies.items():
                    try:
                        asked = running[index].send(reply)
                    except StopIteration as finished:
                        results[index] = finished.value
                    else:
                        spans[index] = slice(len(questions), len(questions) + len(asked))
                        questions += asked
                answers = await _ask(questions) if questions else ()
                replies = {index: answers[span] for index, span in spans.items()}
        finally:
            for job in running.values():
                job.close()
        return [results[index] for index in running]

    async def both(self, first: Job[Result], second: Job[Other]) -> tuple[Result, Other]:
        """`gather` for two jobs with different types of result."""
        results: list[Any] = await self.gather([first, second])
        return results[0], results[1]


def drive(job: Job[Result], ask_round: AskRound) -> Result:
    """Run a job to its end, handing each round's questions to `ask_round`."""
    replies = None
    try:
        while True:
            replies = ask_round(job.send(replies))
    except StopIteration as finished:
        return cast(Result, finished.value)
    finally:
        job.close()
