"""The task of fitting a model."""

from typing import Any

from wardlink_common.federation import Federation
from wardlink_common.model_file import Fitted, Model
from wardlink_server.fit_study import Findings, fit_study
from wardlink_server.outputs import StudyResult
from wardlink_server.report.sections.quality import unit_warnings
from wardlink_server.results import by_learner, describe_run, plain, quoted, unused_terms
from wardlink_server.task import Facts


async def fit_model(federation: Federation, facts: Facts) -> StudyResult:
    findings = await fit_study(federation, facts)
    trained, known = findings.trained, findings.groundwork
    fitted = Fitted(ensemble=trained.ensemble, curve=trained.curve if known.reaches_horizon else None)
    results = describe_run(federation, facts, "fit", fitted, known.site_events, findings.tests)
    units = unit_warnings(findings.analyses["quality"]["unit_flags"])
    results["notes"] = _notes(federation, findings) + units + results["notes"]
    return StudyResult(Model(federation.study, fitted), plain(results | _training(findings) | findings.analyses))


def _training(findings: Findings) -> dict[str, Any]:
    survey, ensemble, weighting = findings.groundwork.survey, findings.trained.ensemble, findings.trained.weighting
    return {
        "unused_terms": unused_terms(survey),
        "weights_by_rule": {rule: by_learner(ensemble, weights) for rule, weights in weighting.by_rule.items()},
        # Without censoring it is a count of patients, which could give away a withheld one by subtraction.
        "effective_sample": float(f"{weighting.effective_sample:.2g}"),
    }


def _notes(federation: Federation, findings: Findings) -> list[str]:
    """What a reader must know before trusting the figures."""
    notes, known = [], findings.groundwork
    if not known.reaches_horizon:
        notes.append(
            f"The risk at the horizon ({federation.study.outcome.horizon:g}) is not estimable: no training patient "
            "was followed that long. The model gives scores only. Choose an earlier horizon."
        )
    if not findings.trained.weighting.effective_sample:
        notes.append("No site had 5 events and 5 non-events, so the learners have equal weights.")
    if any(not model.preprocessing.width for model in findings.trained.ensemble.members[0].folds):
        notes.append("Some folds had too few patients to use any feature, so the model is weak or constant.")
    if absent := [site for site in known.sites if findings.blended and site not in findings.blended]:
        notes.append(
            f"The blend holds no model from {quoted(absent)}: a site gives none below 5 events or 5 non-events, "
            "and only 40 MB of models are blended, from the sites with the most events."
        )
    for term, count in zip(known.survey.terms, known.survey.wild, strict=True):
        if count and term.group == "clinical":
            notes.append(
                f"'{term.name}' has one or more values far beyond all others, which were clipped. "
                "If they are errors or codes for 'missing', give the feature a range."
            )
    return notes
