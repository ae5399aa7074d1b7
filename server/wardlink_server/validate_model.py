"""The task of testing a saved model at sites, with no training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wardlink_common.errors import StudyError, WardlinkError
from wardlink_common.federation import Federation
from wardlink_common.files import write_atomically
from wardlink_common.model_file import Model
from wardlink_common.questions.base import Rows
from wardlink_common.questions.testing import ENSEMBLE, Contender, Trial
from wardlink_common.study import Study
from wardlink_server.evaluation.assessment import assess
from wardlink_server.fit_study import count_events
from wardlink_server.outputs import report_files
from wardlink_server.results import describe_run, plain
from wardlink_server.task import Facts, Task


@dataclass(frozen=True)
class ValidationResult:
    results: dict[str, Any]

    def save(self, folder: Path) -> None:
        refuse_training_folder(folder)
        write_atomically(report_files(self.results, folder))


def refuse_training_folder(folder: Path) -> None:
    if (folder / "model.wardlink").exists():
        raise WardlinkError(f"{folder} holds a fitted study, whose report would be overwritten. Choose another folder.")


def check_validation(study: Study, model: Model) -> None:
    """The sites read their data by `study`, so it must give the model the inputs that it was trained on."""
    trained = model.study
    if list(study.features.items()) != list(trained.features.items()) or study.images != trained.images:
        raise StudyError("To validate a model, the study needs the same features, in the same order, and images.")
    if (study.outcome.kind, study.outcome.horizon) != (trained.outcome.kind, trained.outcome.horizon):
        raise StudyError("To validate a model, the study needs the same kind of outcome and the same horizon.")
    if study.validation.temporal:
        raise StudyError("A saved model is tested on all of each site's patients. Remove validation.temporal.")


def validate_task(model: Model) -> Task[ValidationResult]:
    async def validate(federation: Federation, facts: Facts) -> ValidationResult:
        check_validation(federation.study, model)
        fitted, sites = model.fitted, federation.sites
        contender = Contender(ensemble=fitted.ensemble, curves={ENSEMBLE: fitted.curve} if fitted.curve else {})
        events, found = await federation.both(
            count_events(federation), assess(federation, Rows(sites=sites), Trial.of(sites, contender))
        )
        return ValidationResult(plain(describe_run(federation, facts, "validate", fitted, events, {"external": found})))

    return validate
