"""From what a coordinator asks for to a proposal, and the task that carries it out."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wardlink_common.enrolment.proposal import Proposal, TaskName
from wardlink_common.errors import WardlinkError
from wardlink_common.model_file import read_model
from wardlink_common.study import load_study
from wardlink_common.study.section import parse_section
from wardlink_common.version import VERSION
from wardlink_server.coordinator.home import CoordinatorHome
from wardlink_server.run import check_study
from wardlink_server.task import Task
from wardlink_server.task_catalogue import default_task_name, question_kinds, round_budget, task_named


@dataclass(frozen=True)
class Request:
    study: Path
    feasibility: bool = False
    model: Path | None = None
    sites: Sequence[str] = ()
    """Every enrolled site, if empty."""
    without: Sequence[str] = ()
    seed: int = 0
    rounds: int | None = None
    purpose: str = ""
    investigator: str = ""
    ethics: str = ""


def propose(home: CoordinatorHome, request: Request) -> tuple[Proposal, Task[Any]]:
    """The same request gives the same proposal, so an approval covers a rerun."""
    study = load_study(request.study)
    names = {home.site(name).name for name in request.sites or home.sites()} - set(request.without)
    for left_out in request.without:
        home.site(left_out)  # a misspelt name must not leave the site in
    if not names:
        raise WardlinkError("There is no site to propose the study to. Enrol one with `wardlink server add`.")
    name: TaskName = "feasibility" if request.feasibility else "validate" if request.model else default_task_name(study)
    task = task_named(name, study, read_model(request.model) if request.model else None)
    check_study(study, tuple(sorted(names)))
    terms = {
        "name": study.name,
        "version": VERSION,
        "task": name,
        "seed": request.seed,
        "rounds": request.rounds or round_budget(name, study),
        "kinds": question_kinds(name, study),
        "purpose": request.purpose,
        "investigator": request.investigator,
        "ethics": request.ethics,
        "model": hashlib.sha256(request.model.read_bytes()).hexdigest() if request.model else "",
        "coordinator": home.identity.public,
        "roster": {card.name: card.key for card in home.sites().values() if card.name in names},
        "definition": study.model_dump_json(by_alias=True, exclude_defaults=True),
    }
    return parse_section(Proposal, terms, "The proposal"), task
