"""Made-up tables for a study, from its file alone."""

import numpy as np
import pandas as pd

from wardlink_common.errors import StudyError
from wardlink_common.study import Study
from wardlink_common.study.features import Feature, spelling
from wardlink_common.study.outcome import Outcome
from wardlink_simulations.cohorts.generator import Blueprint, Column, Differences, Drawn, draw, site_names


def flattened(study: Study) -> Study:
    """The same study, with every feature that a site would work out or extract supplied as a plain column."""
    if study.segmenter is not None:
        raise StudyError("A study that trains a segmenter cannot be rehearsed on made-up tables.")
    scanned = {name: Feature() for names in study.feature_groups().values() for name in names}
    time = study.outcome.time if study.outcome.kind == "survival" else None
    outcome = study.outcome.model_copy(update={"prediction_time": None, "start": None, "time": time})
    plain: dict[str, object] = {
        "derived": {},
        "series": {},
        "include": {},
        "comorbidities": None,
        "daily": None,
        "images": None,
    }
    return study.model_copy(update=plain | {"outcome": outcome, "features": study.features | scanned})


def rehearsal_tables(
    study: Study, patients: int, sites: int, differences: Differences, seed: int
) -> dict[str, pd.DataFrame]:
    """For a flattened study. Values lie within the declared ranges and levels. The first features carry signal."""
    random, outcome = np.random.default_rng([abs(seed), 2]), study.outcome
    columns = tuple(
        _column(name, feature, 0.6 * (-0.8) ** place) for place, (name, feature) in enumerate(study.features.items())
    )
    names = [*site_names(sites), *study.validation.external]
    lost = 0.3 if outcome.allows("censored") else 0
    drawn = draw(Blueprint(columns, patients, len(names), 0.25, outcome.end, lost, differences), seed)
    front = {study.id: np.arange(1, patients + 1), outcome.event: _status(outcome, drawn)}
    if outcome.time is not None:
        front[outcome.time] = drawn.time
    days = np.datetime64(
        temporal.test_from if (temporal := study.validation.temporal) else "2020-01-01"
    ) + random.integers(-750, 250, patients)
    made_up = {
        "number": random.random(patients).round(3),
        "date": days.astype(str),
        "text": random.choice(["a", "b"], patients),
    }
    front |= {name: made_up[kind] for name, kind in _other_columns(study).items()}
    for name, groups in study.validation.subgroups.items():
        if name in front:
            front[name] = random.choice([groups.cuts[0] - 1, *groups.cuts] if groups.cuts else groups.labels, patients)
    table = pd.concat([pd.DataFrame(front), drawn.features], axis=1)
    return {name: table[drawn.site == number] for number, name in enumerate(names)}


def _other_columns(study: Study) -> dict[str, str]:
    taken = {*study.features, study.outcome.event, study.outcome.time}
    return {name: kind for name, kind in study.extra_columns().items() if name not in taken}


def _column(name: str, feature: Feature, effect: float) -> Column:
    low, high = feature.range or (0, 100)
    return Column(
        name,
        (low + high) / 2,
        (high - low) / 7,
        limits=(low, high),
        levels=feature.levels or (),
        severity=0.3,
        effect=effect,
        missing=0.05,
    )


def status_values(outcome: Outcome) -> dict[str, str]:
    """What each value of the event column means."""
    if outcome.status is not None:
        return dict(outcome.status)
    positive = 1 if outcome.positive is None else outcome.positive
    negative = "1" if spelling(positive) in ("0", "no", "false") else "0"
    return {str(positive): "event", negative: outcome.no_event or "no event"}


def _status(outcome: Outcome, drawn: Drawn) -> np.ndarray[tuple[int, ...], np.dtype[np.str_]]:
    value_of = {meaning: value for value, meaning in status_values(outcome).items()}
    neither = value_of.get("event-free") or value_of.get("no event") or value_of.get("censored", "")
    return np.where(drawn.event, value_of["event"], np.where(drawn.lost, value_of.get("censored", neither), neither))
