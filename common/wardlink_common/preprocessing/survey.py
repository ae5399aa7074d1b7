"""One outcome-free look at the terms of all training sites: which are usable, and on what scale.

Noise can hide a patient only when their contribution is bounded, and a study need not declare ranges.
The survey finds those bounds without a minimum or a maximum leaving any site.
"""

from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.federation import Federation
from wardlink_common.questions.base import Rows
from wardlink_common.questions.columns import Census, FoldMoments, Magnitudes, Moments
from wardlink_common.study.selection import Filters
from wardlink_common.terms import Term, study_terms

LIMIT = 4.0
"""The learners see values clipped at this many standard deviations."""
PRECISION = 2e-6
MOST_PASSES = 8


@dataclass(frozen=True)
class Survey:
    """The arrays have one entry per term."""

    terms: tuple[Term, ...]
    is_flag: Flags
    mean: Floats
    sd: Floats
    """1 for a flag."""
    bound: Floats
    """A magnitude far beyond the term's usual ones. Exact sums clip here, so a wild value never leaves."""
    wild: Floats
    """How many values lie beyond the bound."""
    centre: Floats
    scale: Floats
    """The mean and SD with outliers discounted."""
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
    # Where patients have several rows, each site's count is rounded, and a difference of two may miss its mark.
    measured, ones, unusual = (np.round(counts, 3) for counts in (measured, ones, unusual))
    minority = np.where(is_flag, np.minimum(ones, measured - ones), measured)
    filtered = _filtered(federation.study.filters, terms, measured, ones, np.where(is_flag, minority, np.inf))
    excluded = filtered | _exclusions(federation, minority, unusual, is_flag)

    mean = np.where(is_flag, ones / np.maximum(measured, 1), 0)
    sd, bound, wild = np.ones(len(terms)), np.ones(len(terms)), np.zeros(len(terms))
    numeric = np.setdiff1d(np.flatnonzero(~is_flag), list(excluded)).astype(np.int64)
    # Logarithms first: one wild value barely moves them, and cannot be read back from them.
    log_mean, log_sd = mean_and_sd(await federation.total(Magnitudes(rows=rows, columns=numeric)))
    reach = bound[numeric] = 2 ** np.minimum(log_mean + 4 * log_sd + 4, 1000)
    sums = await federation.total(Moments(rows=rows, columns=numeric, centre=mean[numeric], reach=reach))
    shift, spread = mean_and_sd(sums)
    mean[numeric], sd[numeric], wild[numeric] = shift * reach, np.maximum(spread, PRECISION) * reach, sums[3]
    constant = (spread < PRECISION) & (unusual[numeric] == 0)
    excluded |= dict.fromkeys(numeric[constant].tolist(), "constant")
    centre, scale = await _discount_outliers(federation, rows, numeric[~constant], mean, sd)
    return Survey(terms, is_flag, mean, sd, bound, wild, centre, scale, excluded)


async def _discount_outliers(
    federation: Federation, rows: Rows, columns: Integers, mean: Floats, sd: Floats
) -> tuple[Floats, Floats]:
    """Clip at a few SDs and measure again, for as long as that clearly shrinks the SD.

    These sums are perturbed: the difference of two exact ones would be the outlier's value.
    """
    centre, scale = mean.copy(), sd.copy()
    for _ in range(MOST_PASSES):
        if not len(columns):
            break
        reach = LIMIT * scale[columns]
        sums = await federation.total(FoldMoments(rows=rows, columns=columns, centre=centre[columns], reach=reach))
        shift, spread = mean_and_sd(sums)
        at_most = np.sqrt(spread**2 + 2 / np.maximum(sums[0], 1))
        shrunk = LIMIT * at_most < 0.6
        columns = columns[shrunk]
        centre[columns] += (shift * reach)[shrunk]
        scale[columns] = (at_most * reach)[shrunk]
    return centre, scale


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


def _filtered(
    filters: Filters, terms: tuple[Term, ...], measured: Floats, ones: Floats, minority: Floats
) -> dict[int, str]:
    """The study's own limits on missing values and on rare flags."""
    sparse = {
        term.feature
        for index, term in enumerate(terms)
        if term.role == "missing" and ones[index] > (filters.max_missing + PRECISION) * measured[index]
    }
    reasons = {}
    for index, term in enumerate(terms):
        if term.feature in sparse:
            reasons[index] = f"missing in more than {100 * filters.max_missing:g}% of patients"
        elif term.role != "missing" and minority[index] < (filters.min_flag_share - PRECISION) * measured[index]:
            reasons[index] = f"held by fewer than {100 * filters.min_flag_share:g}% of patients"
    return reasons
