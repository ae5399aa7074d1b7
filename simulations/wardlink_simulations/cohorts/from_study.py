"""Made-up tables for a study, from its file alone."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wardlink_client.tables.labels import yes_no_spelling
from wardlink_common.errors import StudyError
from wardlink_common.study import Study
from wardlink_common.study.derived import COMORBIDITY_FLAGS
from wardlink_common.study.features import Feature
from wardlink_common.study.images import SCANNED
from wardlink_common.study.outcome import Outcome
from wardlink_simulations.cohorts.generator import Blueprint, Column, Differences, Drawn, draw, flag, site_names

SEVERITY = 0.3
"""Every made-up column's correlation with the patient's hidden severity."""


def flattened(study: Study) -> Study:
    """The same study, with every column that a site would work out or extract supplied as a plain one."""
    if study.segmenter is not None:
        raise StudyError("A study that trains a segmenter cannot be rehearsed on made-up tables.")
    scanned = {name: Feature() for names in study.feature_groups().values() for name in names}
    time = study.outcome.time if study.outcome.kind == "survival" else None
    outcome = study.outcome.model_copy(update={"prediction_time": None, "start": None, "time": time})
    plain = {
        key: Study.model_fields[key].get_default(call_default_factory=True)
        for key in ("earliest_by", "inputs", "derived", "comorbidities", "series", "daily", "include", "images")
    }
    return study.model_copy(update=plain | {"outcome": outcome, "features": study.features | scanned})


def rehearsal_tables(
    study: Study, patients: int, sites: int, differences: Differences, seed: int
) -> dict[str, pd.DataFrame]:
    """What the flattened study reads. Values lie within the declared ranges and levels.

    The first features of each group carry signal. A patient has half the rows that the study allows.
    """
    plain = flattened(study)
    outcome, rows_each = plain.outcome, (study.rows_per_patient + 1) // 2
    names = list(dict.fromkeys([*site_names(sites), *study.validation.external]))
    lost = 0.3 if outcome.allows("censored") else 0
    taken = {*plain.features, outcome.event, outcome.time}
    others = {name: kind for name, kind in plain.extra_columns().items() if name not in taken}
    columns = (
        *(_column(study, name, _effect(place), missing=0.05) for place, name in enumerate(study.features)),
        *_scanned_columns(study),
        *(_column(study, name, effect=0, missing=0) for name, kind in others.items() if kind != "date"),
    )
    drawn = draw(Blueprint(columns, patients, len(names), 0.25, outcome.end, lost, differences, rows_each), seed)
    front = {study.id: np.arange(len(drawn.site)) // rows_each + 1, outcome.event: _status(outcome, drawn)}
    if outcome.time is not None:
        front[outcome.time] = drawn.time
    if temporal := study.validation.temporal:
        days = np.random.default_rng([abs(seed), 2]).integers(-750, 250, patients).repeat(rows_each)
        front[temporal.date] = (np.datetime64(temporal.test_from) + days).astype(str)
    table = pd.concat([pd.DataFrame(front), drawn.features], axis=1)
    return {name: table[drawn.site == number] for number, name in enumerate(names)}


def _effect(place: int) -> float:
    return 0.6 * (-0.8) ** place


def _column(study: Study, name: str, effect: float, missing: float) -> Column:
    rule, groups = study.derived.get(name), study.validation.subgroups.get(name)
    if name in COMORBIDITY_FLAGS or (rule and rule.any):
        return flag(name, 0.15, SEVERITY, effect)
    declared = study.features[name].levels if name in study.features else None
    low, high = _range(study, name)
    return Column(
        name,
        (low + high) / 2,
        (high - low) / 7,
        limits=(low, high),
        levels=declared or (groups and groups.levels) or (),
        severity=SEVERITY,
        effect=effect,
        missing=missing,
    )


def _range(study: Study, name: str) -> tuple[float, float]:
    """As the study declares it, or else one that fills the column's subgroups."""
    if declared := study.measure(name).range:
        return declared
    variable, summary = study.summaries().get(name, ("", "count"))
    if summary != "count" and (declared := study.series[variable].range):
        return declared
    if (groups := study.validation.subgroups.get(name)) and groups.cuts:
        margin = groups.cuts[-1] - groups.cuts[0] or abs(groups.cuts[0]) or 1
        return groups.cuts[0] - margin, groups.cuts[-1] + margin
    return 0, 100


def _scanned_columns(study: Study) -> list[Column]:
    """Every patient has every scan."""
    return [
        Column(name, levels=(1,))
        if group == SCANNED
        else Column(name, severity=SEVERITY, effect=_effect(place) / 2, scanned=True)
        for group, names in study.feature_groups().items()
        for place, name in enumerate(names)
    ]


def status_values(outcome: Outcome) -> dict[str, str]:
    """What each value of the event column means."""
    if outcome.status is not None:
        return dict(outcome.status)
    positive = 1 if outcome.positive is None else outcome.positive
    negative = {"0": "1", "1": "0"}.get(yes_no_spelling(positive), "other")
    return {str(positive): "event", negative: outcome.no_event or "no event"}


def _status(outcome: Outcome, drawn: Drawn) -> NDArray[np.str_]:
    value_of = {meaning: value for value, meaning in status_values(outcome).items()}
    neither = value_of.get("event-free") or value_of.get("no event") or value_of.get("censored", "")
    return np.where(drawn.event, value_of["event"], np.where(drawn.lost, value_of.get("censored", neither), neither))
