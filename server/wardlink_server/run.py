"""Runs a study over a link, from the greeting to the finished result."""

from collections.abc import Callable, Sequence
from typing import Any

from threadpoolctl import threadpool_limits

from wardlink_common.errors import FederationError, StudyError
from wardlink_common.federation import Federation, Reply, drive
from wardlink_common.learners.catalogue import chosen_learners
from wardlink_common.policy import Policy
from wardlink_common.protocol.link import Link
from wardlink_common.protocol.messages import Welcome
from wardlink_common.questions.base import Question
from wardlink_common.study import Study
from wardlink_common.study.section import suggestion
from wardlink_common.version import VERSION
from wardlink_server.task import Facts, Task
from wardlink_server.task_catalogue import default_task_name, task_named

Progress = Callable[[int, Sequence[Question]], None]
"""Told each round's number and questions, before it is asked."""


def check_study(study: Study, sites: tuple[str, ...]) -> None:
    """All that can be checked before any site is asked anything."""
    if study.segmenter is None:
        chosen_learners(study)
    if study.learners.fit == "local" and study.validation.repeats:
        raise StudyError('validation.repeats needs a joint fit. Remove it, or remove learners.fit = "local".')
    for name in study.validation.external:
        if name not in sites:
            raise StudyError(f"validation.external: there is no site '{name}'.{suggestion(name, list(sites))}")
    if not study.training_sites(sites):
        raise StudyError("No site is left to train on.")


def open_federation(study: Study, welcomes: dict[str, Welcome], seed: int) -> Federation:
    for site, welcome in welcomes.items():
        if welcome.version != VERSION:
            raise FederationError(f"Site '{site}' runs Wardlink {welcome.version}, and the coordinator {VERSION}.")
    policy = Policy(min_patients=max(welcome.policy.min_patients for welcome in welcomes.values()))
    training = study.training_sites(tuple(welcomes))
    sizes = {
        site: welcome.period_rows[0] if welcome.period_rows and site in training else welcome.rows
        for site, welcome in welcomes.items()
    }
    return Federation(study, sizes, policy, seed)


def run_study(
    study: Study, link: Link, seed: int, progress: Progress | None = None, task: Task[Any] | None = None
) -> Any:
    """The result of `task`, or else of the task that the study implies."""
    welcomes = link.greet()
    check_study(study, tuple(welcomes))
    federation = open_federation(study, welcomes, seed)
    facts = Facts(welcomes, link.sent, link.received)

    def ask_round(questions: Sequence[Question]) -> Sequence[Reply]:
        facts.rounds += 1
        facts.questions.update(type(question).__name__ for question in questions)
        if progress is not None:
            progress(facts.rounds, questions)
        return link.ask(questions)

    with threadpool_limits(1, "blas"):  # the model must not depend on the number of cores
        return drive((task or task_named(default_task_name(study), study))(federation, facts), ask_round)
