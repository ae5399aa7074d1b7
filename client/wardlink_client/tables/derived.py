"""Columns that are worked out from others."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Protocol

import numpy as np
import pyarrow as pa

from wardlink_client.tables.dates import day_number, days_between
from wardlink_client.tables.table import Column, Notation
from wardlink_client.tables.units import tidy
from wardlink_common.arrays import Floats
from wardlink_common.clinical.scores import PART_UNITS, SCORES
from wardlink_common.errors import DataError
from wardlink_common.study import Study
from wardlink_common.study.derived import Derivation
from wardlink_common.study.outcome import PER_DAY


class Inputs(Protocol):
    def numbers(self, name: str, unit: str | None = None) -> Floats: ...
    def dates(self, names: Sequence[str]) -> Floats: ...


def derive(rule: Derivation, inputs: Inputs, blank: Column, study: Study, own_unit: str | None = None) -> Column:
    """`blank` gives the result its name and rows."""
    blank = replace(blank, notation=Notation())
    if rule.score:
        return blank.holding(_score(rule, inputs, blank))
    dated = rule.between or rule.periods
    values = inputs.dates(rule.inputs) if dated else np.array([inputs.numbers(name) for name in rule.inputs])
    if rule.levels:
        cuts = [day_number(cut) if isinstance(cut, date) else cut for cut in rule.at]
        bands = pa.array(np.searchsorted(cuts, values[0], side="right"), mask=np.isnan(values[0]))
        return blank.holding(pa.array(rule.levels).take(bands))
    if rule.between:
        return blank.holding(days_between(*values) * PER_DAY[_span_unit(blank.variable, study, own_unit)])
    if rule.any:
        holds = np.any((values != 0) & ~np.isnan(values), axis=0)
        return blank.holding(np.where(holds, 1, np.sum(0 * values, axis=0)))
    if rule.choose:
        return blank.holding(np.select([np.isnan(values[0]), values[0] != 0], [np.nan, values[1]], values[2]))
    if rule.ratio:
        blank.note(values[1] == 0, "divided by zero, treated as missing")
        return blank.holding(tidy(values[0] / np.where(values[1] == 0, np.nan, values[1])))
    return blank.holding(tidy(values[0] - values[1] if rule.difference else values.sum(axis=0)))


def _span_unit(name: str, study: Study, own_unit: str | None) -> str:
    follows_outcome = name in (study.outcome.time, study.outcome.prediction_time)
    unit = own_unit or study.measure(name).unit or (study.outcome.unit if follows_outcome else "")
    if unit not in PER_DAY:
        raise DataError(f"'{name}' is the time between two dates, so it needs a unit: one of {', '.join(PER_DAY)}.")
    return unit


def _score(rule: Derivation, inputs: Inputs, blank: Column) -> Floats:
    score = SCORES[rule.score or ""]
    known = {part: inputs.numbers(name, PART_UNITS.get(part)) for part, name in rule.score_columns.items()}
    incomplete = np.isnan(list(known.values())).reshape(len(known), len(blank)).any(axis=0)
    blank.notes.count(f"{blank.variable}: a missing part counted as normal", incomplete.sum())
    return score.points({part: known.get(part, np.full(len(blank), np.nan)) for part in score.parts})
