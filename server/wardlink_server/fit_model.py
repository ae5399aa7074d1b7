"""The task of fitting a model."""

from typing import cast

from wardlink_common.federation import Federation
from wardlink_common.model_file import Fitted, Model
from wardlink_common.protocol.link import Link
from wardlink_server.fit_study import fit_study
from wardlink_server.outputs import StudyResult
from wardlink_server.results import summarise
from wardlink_server.task import Facts


async def fit_model(federation: Federation, facts: Facts) -> StudyResult:
    findings = await fit_study(federation)
    trained = findings.trained
    fitted = Fitted(ensemble=trained.ensemble, curve=trained.curve if findings.reaches_horizon else None)
    results = summarise(federation, findings, facts.welcomes, cast(Link, facts), facts.rounds)
    return StudyResult(Model(federation.study, fitted), results)
