"""The kinds of question that a site can answer."""

from collections.abc import Callable
from typing import Any, TypeVar

from wardlink_client.scans.adapting import at_site
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats
from wardlink_common.questions.base import Question

Kind = TypeVar("Kind", bound=Question)
Answer = Callable[[Kind, Workspace], Floats]

ANSWERS: dict[type[Question], Answer[Any]] = {}


def answers(kind: type[Kind]) -> Callable[[Answer[Kind]], Answer[Kind]]:
    def register(answer: Answer[Kind]) -> Answer[Kind]:
        ANSWERS[kind] = lambda question, site: answer(at_site(question, site), site)
        return answer

    return register
