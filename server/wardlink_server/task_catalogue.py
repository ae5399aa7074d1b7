"""The tasks that a site can approve by name, each with the kinds of question and the rounds that it may use."""

from typing import Any

from wardlink_common.discovery import import_all
from wardlink_common.enrolment.proposal import TaskName
from wardlink_common.errors import WardlinkError
from wardlink_common.model_file import Model
from wardlink_common.questions.base import Question
from wardlink_common.study import Study
from wardlink_server.fit_model import fit_model
from wardlink_server.task import Task


def default_task_name(study: Study) -> TaskName:
    return "fit"


def task_named(name: TaskName, study: Study, model: Model | None = None) -> Task[Any]:
    if (name == "validate") != (model is not None):
        raise WardlinkError("The task 'validate' and --model go together.")
    return fit_model


def question_kinds(name: TaskName, study: Study) -> tuple[str, ...]:
    import_all("wardlink_common.questions")
    return tuple(sorted({kind.__name__ for kind in _kinds(Question)}))


def round_budget(name: TaskName, study: Study) -> int:
    return 200


def _kinds(parent: type[Question]) -> list[type[Question]]:
    return [kind for child in parent.__subclasses__() for kind in (child, *_kinds(child))]
