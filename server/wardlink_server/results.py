"""The part of results.json that every test of a model has. The report is drawn from that file."""

import hashlib
import math
from importlib.metadata import version
from typing import Any

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.ensemble.model import Ensemble
from wardlink_common.federation import Federation
from wardlink_common.model_file import Fitted
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.testing import ENSEMBLE
from wardlink_common.small_cells import SmallCells
from wardlink_common.study import Study
from wardlink_common.version import VERSION
from wardlink_server.evaluation.assessment import Assessment
from wardlink_server.evaluation.summary import summarise_tests
from wardlink_server.task import Facts

FORMAT = 1


def describe_run(
    federation: Federation,
    facts: Facts,
    task: str,
    fitted: Fitted,
    site_events: dict[str, int | None],
    tests: dict[str, Assessment],
) -> dict[str, Any]:
    study, ensemble, cells = federation.study, fitted.ensemble, SmallCells(federation.policy.min_patients)
    training = study.training_sites(federation.sites) if task == "fit" else ()
    return {
        "format": FORMAT,
        "version": VERSION,
        "libraries": {name: version(name) for name in ("numpy", "scipy", "numba", "torch", "flwr")},
        "task": task,
        "study": study_for_reading(study),
        "study_hash": hashlib.sha256(study.model_dump_json(exclude_defaults=True).encode()).hexdigest(),
        "seed": federation.seed,
        "min_patients": federation.policy.min_patients,
        "rounds": facts.rounds,
        "questions": dict(facts.questions),
        "notes": _notes(federation, facts, training, tests),
        "sites": {
            site: {
                "role": "training" if site in training else "external",
                "patients": welcome.patients,
                "events": site_events[site],
                "test_period_rows": cells.shown(welcome.period_rows[1])
                if welcome.period_rows and site in training
                else None,
                "tallies": {what: cells.shown(count or 0) for what, count in welcome.tallies.items()},
                "bytes_sent": facts.sent[site],
                "bytes_received": facts.received[site],
            }
            for site, welcome in facts.welcomes.items()
        },
        "settings": {member.name: member.setting for member in ensemble.members},
        "weights": by_learner(ensemble, ensemble.weights),
        "risk_estimable": fitted.curve is not None,
        **summarise_tests(federation, (*ensemble.names, ENSEMBLE), tests),
    }


def study_for_reading(study: Study) -> dict[str, Any]:
    return study.model_dump(mode="json", exclude_none=True, by_alias=True, context={"for_reading": True})


def unused_terms(survey: Survey) -> dict[str, str]:
    """Why each clinical term that enters no model is left out."""
    return {
        survey.terms[index].name: reason
        for index, reason in sorted(survey.excluded.items())
        if survey.terms[index].role != "missing" and survey.terms[index].group == "clinical"
    }


def by_learner(ensemble: Ensemble, values: Floats) -> dict[str, float]:
    return dict(zip(ensemble.names, values.tolist(), strict=True))


def quoted(sites: list[str]) -> str:
    """The report finds names by their quotes, to put pseudonyms in their place."""
    return ", ".join(f"'{site}'" for site in sites)


def _notes(federation: Federation, facts: Facts, training: tuple[str, ...], tests: dict[str, Assessment]) -> list[str]:
    notes, welcomes, temporal = [], facts.welcomes, federation.study.validation.temporal
    if temporal and (
        short := [site for site in training if sum(welcomes[site].period_rows or ()) < welcomes[site].rows]
    ):
        notes.append(
            f"At {quoted(short)}, some rows are in neither period: they have no '{temporal.date}', "
            f"or they date from {temporal.test_from} on and their patient was trained on."
        )
    for test, found in tests.items():
        totals = found.horizon.totals
        if totals and test != "temporal":
            tested = sum(federation.sizes[site] for site in found.rows.sites)
            if totals.rows < tested - 6 * totals.precision.noise:
                notes.append(
                    f"In the {test.replace('_', '-')} test, the measures at the horizon leave out sites where under a "
                    "tenth of patients could be followed that long. An earlier horizon would include them."
                )
    return notes


def plain(value: Any) -> Any:
    """Python's own numbers, and None for the NaN and infinity that JSON lacks."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
