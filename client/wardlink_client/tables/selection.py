"""Which rows take part, with each step of the patient flow counted."""

import operator
from collections.abc import Callable
from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from wardlink_client.tables.columns import SiteColumns
from wardlink_client.tables.dates import day_number, looks_like_dates, read_dates
from wardlink_client.tables.labels import match_levels, read_ids
from wardlink_client.tables.notes import Notes
from wardlink_client.tables.numbers import read_numbers
from wardlink_client.tables.table import Column
from wardlink_client.tables.variables import Variables
from wardlink_common.arrays import Flags, Floats
from wardlink_common.study.selection import Rule
from wardlink_common.tallies import LEFT_OUT

_COMPARISONS = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le, "below": operator.lt}


class Flow:
    """A row counts under the first step that leaves it out."""

    def __init__(self, rows: int, notes: Notes, prefix: str = LEFT_OUT) -> None:
        self.kept = np.ones(rows, np.bool_)
        self._notes, self._prefix = notes, prefix

    def leave_out(self, rows: Flags, reason: str, column: Column | None = None) -> None:
        leaving = rows & self.kept
        place = column.place(leaving) if column is not None and leaving.any() else ""
        self._notes.count(self._prefix + reason, leaving.sum(), place=place)
        self.kept &= ~leaving


def _meets(rule: Rule, column: Column, numbers: Callable[[], Floats]) -> Flags:
    meets = ~column.missing() if rule.recorded else np.ones(len(column), np.bool_)
    for key, bound in rule.bounds.items():
        if isinstance(bound, date):
            meets &= _COMPARISONS[key](np.floor(read_dates(column)), day_number(bound))
        else:
            meets &= _COMPARISONS[key](numbers(), bound)
    if rule.one_of:
        meets &= match_levels(column, rule.one_of) >= 0
    if rule.none_of:
        meets &= match_levels(column, rule.none_of) < 0
    return meets


def apply_inclusion(variables: Variables, flow: Flow) -> None:
    for name, rule in variables.site.study.include.items():
        with variables.site.notes.collecting():
            column = variables.column(name)
            fails = ~_meets(rule, column, partial(variables.numbers, name))
            flow.leave_out(fails & column.missing(), f"{name} is missing", column)
            flow.leave_out(fails, f"{name} is not {rule.wording}", column)


def limit_rows(stays: Variables, flow: Flow) -> None:
    """No patient keeps more rows than the study allows, since the noise is sized for that many."""
    study, column = stays.site.study, stays.column(stays.site.study.id)
    patient = pd.factorize(np.array(read_ids(column), object))[0]
    if study.segmenter:
        return
    most = 1 if study.daily else study.rows_per_patient
    if study.earliest_by is not None:
        by = stays.column(study.earliest_by)
        when = read_dates(by) if looks_like_dates(by) else read_numbers(by)
        rank = pd.Series(np.where(flow.kept, when, np.nan)).groupby(patient).rank(method="min").to_numpy()
        flow.leave_out(rank > most, "a later row of the same patient", column)
    too_many = flow.kept & (np.bincount(patient, flow.kept)[patient] > most)
    often = "more than once" if most == 1 else f"more than {most} times"
    remedy = "'earliest_by' keeps the first" + ("" if study.daily else ", and 'rows_per_patient' allows several")
    column.refuse(too_many, f"an id appears {often}. In the study, {remedy}.")


def site_selection(site: SiteColumns) -> Flags:
    """The rows of the export that the mapping file's `where` keeps."""
    kept = np.ones(len(site), np.bool_)
    for name, rule in site.export.mapping.where.items():
        column = site.own_column(name, "the site's selection")
        kept &= _meets(rule, column, partial(read_numbers, column))
    return kept
