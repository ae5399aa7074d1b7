"""The tasks that a site can approve by name, each with the kinds of question and the rounds that it may use."""

from typing import Any

from wardlink_common.discovery import import_all
from wardlink_common.enrolment.proposal import TaskName
from wardlink_common.errors import WardlinkError
from wardlink_common.model_file import Model
from wardlink_common.questions.base import Question
from wardlink_common.study import Study
from wardlink_common.study.learners import BoostingSettings
from wardlink_server import feasibility
from wardlink_server.fit_model import fit_model
from wardlink_server.task import Task
from wardlink_server.validate_model import check_validation, validate_task

_ROUNDS = {"fit": 250, "validate": 40, "feasibility": 20}


def default_task_name(study: Study) -> TaskName:
    return "segmenter" if study.segmenter else "fit"


def task_named(name: TaskName, study: Study, model: Model | None = None) -> Task[Any]:
    if (name == "validate") != (model is not None):
        raise WardlinkError("Give --feasibility or --model, not both.")
    if (name == "segmenter") != (study.segmenter is not None):
        raise WardlinkError("A study with a [segmenter] table takes neither --feasibility nor --model.")
    if name == "segmenter":
        from wardlink_server.train_segmenter import train_segmenter

        return train_segmenter
    if model is not None:
        check_validation(study, model)
        return validate_task(model)
    return feasibility.feasibility if name == "feasibility" else fit_model


def question_kinds(name: TaskName, study: Study) -> tuple[str, ...]:
    if name == "feasibility":
        return tuple(sorted(kind.__name__ for kind in feasibility.QUESTIONS))

    def needed(kind: type[Question]) -> bool:
        topic = kind.__module__.rpartition(".")[2]
        if "segmenter" in (name, topic):
            return name == topic
        if name == "validate":
            return kind.tests and topic in ("cohort", "risks", "testing")
        return topic != "imaging" or study.images is not None

    defined = {
        value
        for module in import_all("wardlink_common.questions")
        for value in vars(module).values()
        if isinstance(value, type)
    }
    kinds = (kind for kind in defined if issubclass(kind, Question) and hasattr(kind, "release"))
    return tuple(sorted(kind.__name__ for kind in kinds if needed(kind)))


def round_budget(name: TaskName, study: Study) -> int:
    if study.segmenter:
        return study.segmenter.rounds + 1
    boosting, usual = study.learners.boosting, BoostingSettings()
    longer = boosting.steps * boosting.depth - usual.steps * usual.depth  # a round for each level
    return _ROUNDS[name] + (max(longer, 0) if name == "fit" else 0)
