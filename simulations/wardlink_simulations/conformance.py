"""Checks that a researcher's own learner is fit to join the ensemble."""

from collections.abc import Sequence
from typing import Literal, cast

import numpy as np

from wardlink_common.ensemble.members import fit_member, prepare_training
from wardlink_common.ensemble.model import Ensemble, Member
from wardlink_common.errors import WardlinkError
from wardlink_common.federation import Federation
from wardlink_common.learners.training import Learner
from wardlink_common.losses.ranking import concordance
from wardlink_common.policy import FOLDS, Policy
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.protocol.wire import pack, unpack
from wardlink_common.questions.base import Question, Rows
from wardlink_common.records import Record, flatten_record
from wardlink_common.study import load_study
from wardlink_server.run import run_study
from wardlink_server.task import Facts
from wardlink_simulations.direct_link import DirectLink
from wardlink_simulations.michigan import michigan_cohort
from wardlink_simulations.sites import simulated_sites

MOST_ROUNDS = 80
LEAST_CONCORDANCE = 0.6


def check_learner(learner: Learner, kind: Literal["survival", "binary"] = "survival") -> float:
    """Fit it on a generated cohort. Returns its C on new patients, or raises with the first rule that it breaks."""
    generated = michigan_cohort("linear", seed=0, patients=1200, missing=0.05)
    outcome = generated.study.outcome.model_dump() if kind == "survival" else {"kind": kind, "event": "event"}
    study = load_study(generated.study.model_dump(exclude_defaults=True) | {"outcome": outcome})
    table = generated.table.assign(site=generated.table.id % 3)
    *sites, unseen = simulated_sites(study, table, "site", Policy(), seed=0)

    async def task(federation: Federation, facts: Facts) -> Member:
        survey = await survey_terms(federation, Rows(sites=federation.sites))
        rows = [Rows(sites=federation.sites, fold=fold) for fold in range(FOLDS)]
        folds = await federation.gather(prepare_training(federation, own, survey, survey.usable) for own in rows)
        return await fit_member("checked", learner, folds)

    def fit() -> Member:
        return cast(Member, run_study(study, DirectLink(sites), 0, _check_round, task))

    member = fit()
    _require_built_in(member)
    _require(fit().digest == member.digest, "is not repeatable: draw random numbers from training.random")
    ensemble = Ensemble.model_validate(unpack(pack(Ensemble(members=(member,), weights=np.ones(1)))))
    (scores,) = ensemble.learner_scores(unseen.cohort.terms)
    _require(bool(np.isfinite(scores).all()), "gives scores that are not finite")
    found = concordance(unseen.cohort.time, unseen.cohort.event, scores)
    _require(found >= LEAST_CONCORDANCE, f"scores a C of {found:.2f} on an easy cohort; higher must mean worse")
    return found


def _check_round(number: int, questions: Sequence[Question]) -> None:
    _require(number <= MOST_ROUNDS, f"takes more than {MOST_ROUNDS} rounds")
    for question in questions:
        _require_built_in(question)


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise WardlinkError(f"The learner {otherwise}.")


def _require_built_in(record: Record) -> str:
    """Sites run only their own code, so they could not read a new kind of question or model."""
    kind = type(record)
    _require(kind.__module__.startswith("wardlink_common."), f"uses its own kind of record, {kind.__name__}")
    flatten_record(record, lambda array: None, _require_built_in)
    return record.digest
