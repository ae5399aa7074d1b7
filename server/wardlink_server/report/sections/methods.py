"""A methods paragraph, written from the study's settings and from what was really run."""

from wardlink_common.policy import FOLDS
from wardlink_server.report.blocks import Section, Text
from wardlink_server.report.view import View
from wardlink_server.report.wording import counted, listed

_WEIGHTS = {
    "default": "non-negative least squares, shrunk towards equal weights",
    "paper": "the inverse of each one's mean squared error",
    "equal": "equal shares",
}
_IMPUTATION = {
    "mean": "replaced by the mean or the commonest level",
    "median": "replaced by the median or the commonest level",
    "neighbours": "imputed from the nearest prototypes of patients",
    "trees": "imputed by trees",
}
_BALANCE = {"none": "were not rebalanced", "weights": "were rebalanced by weights", "undersample": "were undersampled"}


def methods_section(view: View) -> Section:
    parts = [_data(view), [] if view.get("task") == "validate" else _development(view), _testing(view), _software(view)]
    return Section("Methods", [Text(" ".join(filter(None, sentences))) for sentences in parts if any(sentences)])


def _data(view: View) -> list[str]:
    sites, study, outcome = view.results["sites"], view.results["study"], view.outcome
    patients = counted(sum(site["patients"] for site in sites.values()), "patient")
    action = "validated a saved prediction model" if view.get("task") == "validate" else "developed a prediction model"
    others = {
        "censored": "Patients without the event were censored at the end of their follow-up.",
        "event-free": "Patients without the event were counted as event-free to the horizon.",
    }
    statuses = listed(f"'{value}' as {status}" for value, status in outcome.get("status", {}).items())
    rules = [
        f"{column} {key.replace('_', ' ')} {', '.join(map(str, bound)) if isinstance(bound, list) else bound}"
        for column, rule in study.get("include", {}).items()
        for key, bound in rule.items()
    ]
    when = outcome.get("prediction_time")
    when = f"the time in '{when}'" if isinstance(when, str) else when and f"{when:g} {view.unit}"
    return [
        f"We {action} for {view.target} on {patients} at {counted(len(sites), 'hospital')}, by federated analysis: "
        "patient records stayed at their hospitals, which shared only aggregates.",
        f"Patients were included with {listed(rules, 40)}." if rules else "",
        f"Outcomes were counted as follows: {statuses}." if statuses else others.get(outcome.get("no_event", ""), ""),
        f"Predictions started at {when}; earlier outcomes and later measurements were excluded." if when else "",
        f"Each patient gave up to {study['rows_per_patient']} rows." if study.get("rows_per_patient", 1) > 1 else "",
        f"The candidate predictors were {listed(study['features'], 40)}." if study["features"] else "",
    ]


def _development(view: View) -> list[str]:
    learners, images, names = view.get("study", "learners"), view.get("study", "images"), list(view.results["weights"])
    sentences = [
        f"Preprocessing and tuning were done within each of {FOLDS} cross-validation folds. Missing values were "
        f"flagged, and {_IMPUTATION[learners.get('impute', 'mean')]} for learners that need a value."
    ]
    if images:
        screening = images["screening"]
        rule = "a false discovery rate of" if screening["rule"] == "fdr" else "p <"
        adjusted = f", adjusted for {listed(screening['adjust_for'])}," if screening["adjust_for"] else ""
        harmonised = "harmonised by ComBat and " if images["harmonise"] == "combat" else ""
        sentences.append(
            f"Image features were {harmonised}screened one at a time{adjusted} at {rule} {screening['level']:g}, "
            f"keeping at most {screening['most']} from each kind of scan."
        )
    if steps := view.get("selection", "steps"):
        sentences.append(f"Features were selected by {listed(step['method'] for step in steps)}.")
    fitted = (
        "at each hospital alone, and then averaged" if learners.get("fit") == "local" else "jointly over the hospitals"
    )
    sentences.append(f"We fitted {counted(len(names), 'learner')} ({listed(names, 30)}) {fitted}.")
    if view.binary:
        sentences.append(f"The classes {_BALANCE[learners.get('balance', 'none')]}.")
    else:
        sentences.append("Survival likelihoods were stratified by hospital.")
    if len(names) > 1:
        sentences.append(f"Their out-of-fold rank-probit scores were weighted by {_WEIGHTS[learners['weights']]}.")
    if view.get("risk_estimable"):
        sentences.append(
            f"A {'logistic' if view.binary else 'piecewise-exponential'} model turned the score into a risk."
        )
    return sentences


def _testing(view: View) -> list[str]:
    validation = view.get("study", "validation")
    external = [name for name, site in view.by_site(view.results["sites"]) if site["role"] == "external"]
    ways = {
        "held_out": "by leaving hospitals out in turn and repeating its whole development",
        "external": f"at {counted(len(external), 'external hospital')} ({listed(external)})",
        "temporal": f"on patients from {view.get('study', 'validation', 'temporal', 'test_from')} on",
        "internal": "on out-of-fold predictions",
    }
    done = [ways[test] for test in view.tests]
    done += [f"in {view.get('repeated_cv', 'splits')} cross-validation splits"] if view.get("repeated_cv") else []
    pooled = any(view.get("evaluation", test, "random_effects", view.primary) for test in view.tests)
    return [
        f"The model was tested {listed(done)}." if done else "",
        "Hospitals' results were pooled by random effects (REML, with Hartung-Knapp intervals)." if pooled else "",
        "It was compared with models that each hospital built alone." if view.get("local_models") else "",
        f"It was compared with {listed(validation['comparators'])} by paired tests."
        if validation.get("comparators")
        else "",
        f"Subgroups were declared in advance by {listed(validation['subgroups'])}."
        if validation.get("subgroups")
        else "",
    ]


def _software(view: View) -> list[str]:
    results = view.results
    libraries = listed(f"{name} {version}" for name, version in (view.get("libraries") or {}).items())
    return [
        f"The analysis used Wardlink {results['version']}{f' (with {libraries})' if libraries else ''}, with seed "
        f"{results['seed']}, in {results['rounds']} rounds of communication. The study's SHA-256 hash is "
        f"{results['study_hash']}."
    ]
