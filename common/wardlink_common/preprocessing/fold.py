"""Imputation and scaling, fitted on one fold's training patients from perturbed sums."""

from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.federation import Federation
from wardlink_common.preprocessing.steps import Impute, Preprocessing, Select, Standardise
from wardlink_common.preprocessing.survey import LIMIT, Survey, mean_and_sd
from wardlink_common.questions.base import Rows
from wardlink_common.questions.columns import FoldMoments
from wardlink_common.terms import Term

FLAG_SCALE = 0.5
"""Not the flag's own SD, by which a rare flag's holders would stand far out of the noise."""
NOISE_MARGIN = 2


@dataclass(frozen=True)
class Columns:
    """The learners' input in one fold. The arrays have one entry per column."""

    preprocessing: Preprocessing
    terms: tuple[Term, ...]
    is_flag: Flags
    holders: Floats
    imputed: bool = False
    """The study chose how to fill the gaps, so that trees too take the filled values."""

    def by_feature(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        for column, term in enumerate(self.terms):
            columns.setdefault(term.feature, []).append(column)
        return columns

    @property
    def gaps(self) -> Integers:
        """Per column, the column that flags its missing values, or -1."""
        if self.imputed:
            return np.full(len(self.terms), -1)
        flags = {term.feature: column for column, term in enumerate(self.terms) if term.role == "missing"}
        return np.array([flags.get(term.feature, -1) if term.role == "value" else -1 for term in self.terms], np.int64)

    def keep(self, columns: Integers) -> "Columns":
        preprocessing = self.preprocessing.then(Select(columns=columns))
        terms = tuple(self.terms[column] for column in columns)
        return Columns(preprocessing, terms, self.is_flag[columns], self.holders[columns], self.imputed)


def fill_values(terms: tuple[Term, ...], mean: Floats, is_flag: Flags) -> Floats:
    """The mean of a number; the mode of a flag or of a feature's levels."""
    fill = np.where(is_flag, mean > 0.5, mean)
    levels: dict[str, list[int]] = {}
    for index, term in enumerate(terms):
        if term.role == "level":
            levels.setdefault(term.feature, []).append(index)
    for indices in levels.values():
        fill[indices] = 0
        fill[indices[np.argmax(mean[indices])]] = 1
    return fill


async def fit_columns(federation: Federation, rows: Rows, survey: Survey, wanted: Integers) -> Columns:
    """`wanted` indexes the study's terms. Those that too few of these patients hold are left out."""
    is_flag = survey.is_flag[wanted]
    centre = np.where(is_flag, 0, survey.centre[wanted])
    reach = np.where(is_flag, 1, LIMIT * survey.scale[wanted])
    sums = await federation.total(FoldMoments(rows=rows, columns=wanted, centre=centre, reach=reach))
    shift, spread = mean_and_sd(sums)
    mean = centre + reach * np.clip(shift, -1, 1)
    mean[is_flag] = np.clip(mean[is_flag], 0.001, 0.999)
    # In a small fold the noise could otherwise drive a scale to zero.
    scale = np.where(is_flag, FLAG_SCALE, reach * np.clip(spread, 0.5 / LIMIT, 2 / LIMIT))

    measured, _, _, above, holders = sums
    if federation.study.outcome.kind == "binary":  # unstratified, so differences between sites count too
        holders = np.maximum(holders, np.minimum(above, measured - above))
    kept = holders >= federation.policy.min_patients + NOISE_MARGIN
    terms = tuple(survey.terms[index] for index in wanted[kept])
    steps = (
        Select(columns=wanted[kept]),
        Impute(fill=fill_values(terms, mean[kept], is_flag[kept])),
        Standardise(centre=mean[kept], scale=scale[kept], limit=LIMIT),
    )
    return Columns(Preprocessing(steps=steps), terms, is_flag[kept], holders[kept])
