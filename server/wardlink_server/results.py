"""A study's findings as plain values: the content of results.json, from which the report is drawn."""

import hashlib
import math
from typing import Any

import numpy as np

from wardlink_common.federation import Federation
from wardlink_common.protocol.link import Link
from wardlink_common.protocol.messages import Welcome
from wardlink_common.version import VERSION
from wardlink_server.fit_study import Findings
from wardlink_server.validation import Tested

FORMAT = 1


def summarise(
    federation: Federation, findings: Findings, welcomes: dict[str, Welcome], link: Link, rounds: int
) -> dict[str, Any]:
    study, ensemble, weighting = federation.study, findings.trained.ensemble, findings.trained.weighting
    metric = "c_index" if study.outcome.kind == "survival" else "auc"
    survey, adjusted = findings.survey, findings.adjusted

    def by_learner(values: Any) -> dict[str, float]:
        return dict(zip(ensemble.names, values.tolist(), strict=True))

    results = {
        "format": FORMAT,
        "version": VERSION,
        "study": study.model_dump(mode="json", exclude_none=True, by_alias=True),
        "study_hash": hashlib.sha256(study.model_dump_json(exclude_defaults=True).encode()).hexdigest(),
        "seed": federation.seed,
        "min_patients": federation.policy.min_patients,
        "rounds": rounds,
        "notes": _notes(federation, findings, welcomes),
        "sites": {
            site: {
                "role": "external" if site in study.validation.external else "training",
                "patients": welcome.patients,
                "events": findings.site_events[site],
                "tallies": welcome.tallies,
                "bytes_sent": link.sent[site],
                "bytes_received": link.received[site],
            }
            for site, welcome in welcomes.items()
        },
        "unused_terms": {
            survey.terms[index].name: reason
            for index, reason in sorted(survey.excluded.items())
            if survey.terms[index].role != "missing"
        },
        "settings": {member.name: member.setting for member in ensemble.members},
        "weights": by_learner(ensemble.weights),
        "weights_by_rule": {rule: by_learner(weights) for rule, weights in weighting.by_rule.items()},
        "effective_sample": weighting.effective_sample,
        "risk_estimable": findings.reaches_horizon,
        "held_out": _by_model(findings.held_out, (*ensemble.names, "ensemble"), metric),
        "external": _by_model(findings.external, (*ensemble.names, "ensemble"), metric),
        "adjusted": {
            "log_likelihood": adjusted.log_likelihood,
            "refusal": adjusted.refusal,
            "coefficients": [row.row() | {"note": row.note} for row in adjusted.coefficients],
        },
    }
    return dict(_without_nan(results))


def _notes(federation: Federation, findings: Findings, welcomes: dict[str, Welcome]) -> list[str]:
    """What a reader must know before trusting the figures."""
    notes = []
    if not findings.reaches_horizon:
        notes.append(
            f"The risk at the horizon ({federation.study.outcome.horizon:g}) is not estimable: no training patient "
            "was followed that long. The model gives scores only. Choose an earlier horizon."
        )
    if not findings.trained.weighting.effective_sample:
        notes.append("No site had 5 events and 5 non-events, so the learners have equal weights.")
    if any(not model.preprocessing.width for model in findings.trained.ensemble.members[0].folds):
        notes.append("Some folds had too few patients to use any feature, so the model is weak or constant.")
    for term, count in zip(findings.survey.terms, findings.survey.wild, strict=True):
        if count:
            notes.append(
                f"'{term.name}' has {count:.0f} value(s) far beyond all others, which were clipped. "
                "If they are errors or codes for 'missing', give the feature a range."
            )
    if findings.adjusted.refusal:
        notes.append(f"No adjusted model was fitted: {findings.adjusted.refusal}.")
    if changed := [site for site, welcome in welcomes.items() if welcome.tallies]:
        notes.append(f"Rows were left out or values changed at {', '.join(changed)}. The report counts them.")
    return notes


def _by_model(tested: list[Tested], models: tuple[str, ...], metric: str) -> dict[str, Any]:
    """The event-weighted mean, None if no site gave a result, and what it is the mean of."""
    events = [result.events for result in tested]
    return {
        model: {
            metric: np.average([result.concordance[model] for result in tested], weights=events) if tested else None,
            "sites": {result.sites[0]: result.concordance[model] for result in tested if len(result.sites) == 1},
            "small_sites": [
                {"sites": list(result.sites), "events": result.events, metric: result.concordance[model]}
                for result in tested
                if len(result.sites) > 1
            ],
        }
        for model in models
    }


def _without_nan(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nan(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
