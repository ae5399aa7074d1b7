"""One outcome-free look at the terms of all training sites: which are usable, and on what scale.

Noise can hide a patient only when their contribution is bounded, and a study need not declare ranges.
The survey finds those bounds without a minimum or a maximum leaving any site.
"""

from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.federation import Federation
from wardlink_common.questions.base import Rows
from wardlink_common.questions.columns import Census, Magnitudes, Moments
from wardlink_common.terms import Term, study_terms


@dataclass(frozen=True)
class Survey:
    """The arrays have one entry per term."""

    terms: tuple[Term, ...]
    is_flag: Flags
    mean: Floats
    sd: Floats
    excluded: dict[int, str]
    """Why a term enters no model."""

    @property
    def usable(self) -> Integers:
        return np.array([index for index in range(len(self.terms)) if index not in self.excluded], np.int64)


def mean_and_sd(sums: Floats) -> tuple[Floats, Floats]:
    """From rows of counts, sums and sums of squares."""
    mean, square = sums[1:3] / np.maximum(sums[0], 1)
    return mean, np.sqrt(np.maximum(square - mean**2, 0))


async def survey_terms(federation: Federation, rows: Rows) -> Survey:
    terms = study_terms(federation.study)
    measured, ones, others, unusual = await federation.total(Census(rows=rows, terms=len(terms)))
    is_flag = others == 0
    minority = np.where(is_flag, np.minimum(ones, measured - ones), measured)
    excluded = _exclusions(federation, minority, unusual, is_flag)

    mean = np.where(is_flag, ones / np.maximum(measured, 1), 0)
    sd = np.sqrt(mean * (1 - mean))
    numeric = np.setdiff1d(np.flatnonzero(~is_flag), list(excluded)).astype(np.int64)
    # Logarithms first: one wild value barely moves them, and cannot be read back from them.
    log_mean, log_sd = mean_and_sd(await federation.total(Magnitudes(rows=rows, columns=numeric)))
    sd[numeric] = 2 ** np.minimum(log_mean + 4 * log_sd + 1, 1000)
    for reach in (1, 6):
        question = Moments(rows=rows, columns=numeric, centre=mean[numeric], reach=reach * sd[numeric])
        shift, spread = mean_and_sd(await federation.total(question))
        mean[numeric] += shift * question.reach
        sd[numeric] = np.maximum(spread, 1e-6) * question.reach
    constant = numeric[sd[numeric] <= 1e-9 * np.abs(mean[numeric])]
    return Survey(terms, is_flag, mean, sd, excluded | dict.fromkeys(constant.tolist(), "constant"))


def _exclusions(federation: Federation, minority: Floats, unusual: Floats, is_flag: Flags) -> dict[int, str]:
    """A sum of products with a term that one patient holds would be that patient's row."""
    fewest = federation.policy.min_patients
    stratified = federation.study.outcome.kind == "survival"
    reasons = {}
    for index in range(len(minority)):
        if minority[index] == 0:
            reasons[index] = "constant or never recorded"
        elif minority[index] < fewest or (0 < unusual[index] < fewest and (stratified or not is_flag[index])):
            reasons[index] = f"held by fewer than {fewest} patients"
        elif stratified and unusual[index] == 0:
            reasons[index] = "constant within every site, so a site-stratified model cannot estimate it"
    return reasons
