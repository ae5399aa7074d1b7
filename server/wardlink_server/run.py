"""Runs a study over a link, from the greeting to the finished result."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from threadpoolctl import threadpool_limits

from wardlink_common.errors import FederationError, StudyError
from wardlink_common.federation import Federation, Reply, drive
from wardlink_common.learners.catalogue import chosen_learners
from wardlink_common.model_file import Fitted, Model
from wardlink_common.policy import Policy
from wardlink_common.protocol.link import Link
from wardlink_common.protocol.messages import Welcome
from wardlink_common.questions.base import Question
from wardlink_common.study import Study
from wardlink_common.study.section import suggestion
from wardlink_common.version import VERSION
from wardlink_server.fit_study import fit_study
from wardlink_server.outputs import StudyResult
from wardlink_server.results import summarise
from wardlink_server.task import Facts, Task

Progress = Callable[[int, Sequence[Question]], None]
"""Told each round's number and questions, before it is asked."""


def check_study(study: Study, sites: tuple[str, ...]) -> None:
    """All that can be checked before any site is asked anything."""
    chosen_learners(study)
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
    return Federation(study, {site: welcome.rows for site, welcome in welcomes.items()}, policy, seed)


async def fit_model(federation: Federation, facts: Facts) -> StudyResult:
    findings = await fit_study(federation)
    trained = findings.trained
    fitted = Fitted(ensemble=trained.ensemble, curve=trained.curve if findings.reaches_horizon else None)
    results = summarise(federation, findings, facts.welcomes, cast(Link, facts), facts.rounds)
    return StudyResult(Model(federation.study, fitted), results)


def default_task(study: Study) -> Task[Any]:
    return fit_model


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
        if progress is not None:
            progress(facts.rounds, questions)
        return link.ask(questions)

    with threadpool_limits(1, "blas"):  # the model must not depend on the number of cores
        return drive((task or default_task(study))(federation, facts), ask_round)
