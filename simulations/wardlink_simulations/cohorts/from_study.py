"""What a study file alone implies: the table that each site must supply, described and made up."""

import numpy as np
import pandas as pd

from wardlink_common.study import Study
from wardlink_common.study.features import Feature, spelling
from wardlink_common.study.outcome import Outcome
from wardlink_simulations.cohorts.generator import Blueprint, Column, Differences, Drawn, draw, site_names


def data_dictionary(study: Study) -> pd.DataFrame:
    outcome = study.outcome
    meanings = "; ".join(f"{value}: {meaning}" for value, meaning in _status_values(outcome).items())
    rows = [
        (study.id, "patient id", "text", "", "never leaves the site"),
        (outcome.event, "outcome", "category", "", meanings),
    ]
    if outcome.time is not None:
        rows.append((outcome.time, "time to the outcome", "number", "", f"0 or more; the horizon is {outcome.end:g}"))
    for name, feature in study.features.items():
        bounds = "{:g} to {:g}".format(*feature.range) if feature.range else ""
        allowed = "; ".join(map(str, feature.levels or ())) or bounds
        rows.append(
            (name, "feature; may be empty", "category" if feature.levels else "number", feature.unit or "", allowed)
        )
    rows += [(name, "for validation", kind, "", "") for name, kind in _other_columns(study).items()]
    return pd.DataFrame(rows, columns=["column", "role", "type", "unit", "values"])


def rehearsal_tables(
    study: Study, patients: int, sites: int, differences: Differences, seed: int
) -> dict[str, pd.DataFrame]:
    """Values lie within the declared ranges and levels. The first few features carry some signal."""
    random, outcome = np.random.default_rng([abs(seed), 2]), study.outcome
    columns = tuple(
        _column(name, feature, 0.6 * (-0.8) ** place) for place, (name, feature) in enumerate(study.features.items())
    )
    external = study.validation.external if isinstance(study.validation.external, tuple) else ()
    names = [*site_names(sites), *external]
    lost = 0.3 if outcome.allows("censored") else 0
    drawn = draw(Blueprint(columns, patients, len(names), 0.25, outcome.end, lost, differences), seed)
    front = {study.id: np.arange(1, patients + 1), outcome.event: _status(outcome, drawn)}
    if outcome.time is not None:
        front[outcome.time] = drawn.time
    days = np.datetime64("2020-01-01") + random.integers(0, 1461, patients)
    made_up = {
        "number": random.random(patients).round(3),
        "date": days.astype(str),
        "text": random.choice(["a", "b"], patients),
    }
    front |= {name: made_up[kind] for name, kind in _other_columns(study).items()}
    table = pd.concat([pd.DataFrame(front), drawn.features], axis=1)
    return {name: table[drawn.site == number] for number, name in enumerate(names)}


def _other_columns(study: Study) -> dict[str, str]:
    return {name: kind for name, kind in study.extra_columns().items() if name not in study.features}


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


def _status_values(outcome: Outcome) -> dict[str, str]:
    """What each value of the event column means."""
    if outcome.status is not None:
        return dict(outcome.status)
    positive = 1 if outcome.positive is None else outcome.positive
    negative = "1" if spelling(positive) in ("0", "no", "false") else "0"
    return {str(positive): "event", negative: outcome.no_event or "no event"}


def _status(outcome: Outcome, drawn: Drawn) -> np.ndarray[tuple[int, ...], np.dtype[np.str_]]:
    value_of = {meaning: value for value, meaning in _status_values(outcome).items()}
    neither = value_of.get("event-free") or value_of.get("no event") or value_of.get("censored", "")
    return np.where(drawn.event, value_of["event"], np.where(drawn.lost, value_of.get("censored", neither), neither))
