"""Parts of a cohort: its periods and its declared subgroups."""

import datetime

import numpy as np

from wardlink_client.cohort import Cohort
from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.study.features import spelling
from wardlink_common.study.validation import Subgroups, Temporal


def take_rows(cohort: Cohort, index: Integers) -> Cohort:
    return cohort.replace(
        ids=tuple(cohort.ids[row] for row in index),
        terms=cohort.terms[index],
        time=cohort.time[index],
        event=cohort.event[index],
        numbers={name: values[index] for name, values in cohort.numbers.items()},
        texts={name: tuple(values[row] for row in index) for name, values in cohort.texts.items()},
    )


def split_periods(cohort: Cohort, temporal: Temporal) -> tuple[Cohort, Cohort]:
    """The training period and the test period. No patient is in both.

    Rows without a date are in neither, nor are the later rows of a patient who was trained on.
    """
    days, cut = cohort.numbers[temporal.date], (temporal.test_from - datetime.date(1970, 1, 1)).days
    ids, earlier = np.array(cohort.ids), days < cut
    later = (days >= cut) & ~np.isin(ids, ids[earlier])
    return take_rows(cohort, np.flatnonzero(earlier)), take_rows(cohort, np.flatnonzero(later))


def in_band(values: Floats, groups: Subgroups, label: str) -> Flags:
    band = np.searchsorted(groups.cuts or (), values, "right")
    return np.asarray((band == groups.labels.index(label)) & ~np.isnan(values))


def in_subgroup(cohort: Cohort, column: str, groups: Subgroups, label: str) -> Flags:
    """A row whose value is missing, or is none of the levels, is in no subgroup."""
    if groups.cuts is not None:
        return in_band(cohort.numbers[column], groups, label)
    texts = cohort.texts[column]
    matching = {text for text in set(texts) if spelling(text) == spelling(label)}
    return np.array([text in matching for text in texts], np.bool_)
