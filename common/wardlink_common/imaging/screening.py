"""Univariate screening of image features on one training set.

Each feature gets the score test of a Cox model, or a logistic one, with that feature alone. The test is
stratified by site and covers scanned patients only, so neither a scanner nor having been scanned can pass it.
"""

import numpy as np
from scipy.special import ndtr

from wardlink_common.arrays import Floats, Integers
from wardlink_common.federation import Federation
from wardlink_common.imaging.terms import in_groups, scanned_term
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows
from wardlink_common.questions.imaging import SCORE_NOISE, VARIANCE_NOISE, DuplicateVotes, ScreeningSums
from wardlink_common.study.images import Scan, Screening

CANDIDATES_A_ROUND = 128
PRUNING_ROUNDS = 3


async def screen_images(federation: Federation, rows: Rows, survey: Survey, terms: Integers) -> Integers:
    """`terms` without the image terms that fail. It takes four rounds at most."""
    images = federation.study.images
    if images is None:
        return terms
    kept = await federation.gather(
        _screen(federation, rows, survey, terms, scan, images.screening) for scan in images.scans()
    )
    others = np.setdiff1d(terms, in_groups(survey.terms, images.feature_groups()))
    return np.sort(np.concatenate([others, *kept]))


async def _screen(
    federation: Federation, rows: Rows, survey: Survey, terms: Integers, scan: Scan, screening: Screening
) -> Integers:
    columns = np.intersect1d(terms, in_groups(survey.terms, scan.feature_groups()))
    if not len(columns):
        return columns
    scanned = scanned_term(survey.terms, scan)
    clinical = np.flatnonzero([term.feature in screening.adjust_for for term in survey.terms])
    question = ScreeningSums(
        rows=rows, scanned=scanned, columns=columns, adjust_for=np.intersect1d(clinical, survey.usable)
    )
    passed = columns[significant(z_scores(await federation.total(question)), screening)]
    if screening.duplicates == 1:
        return passed[: screening.most]

    kept = passed[:0]
    for start in range(0, min(len(passed), PRUNING_ROUNDS * CANDIDATES_A_ROUND), CANDIDATES_A_ROUND):
        if len(kept) < screening.most:
            ranked = np.concatenate([kept, passed[start : start + CANDIDATES_A_ROUND]])
            votes = DuplicateVotes(rows=rows, scanned=scanned, columns=ranked, correlation=screening.duplicates)
            kept = ranked[distinct(await federation.total(votes), len(kept), len(ranked))]
    return kept[: screening.most]


def z_scores(sums: Floats) -> Floats:
    """U / sqrt(V + the variance of U's noise), which is standard normal for a feature without effect.

    Standardised features have much the same V, so each noisy V is drawn towards their mean.
    """
    score, variance = sums[0] * SCORE_NOISE, sums[1] * VARIANCE_NOISE
    trust = 1 - VARIANCE_NOISE**2 / max(variance.var(), VARIANCE_NOISE**2)
    variance = variance.mean() + trust * (variance - variance.mean())
    return np.asarray(score / np.sqrt(np.maximum(variance, 0) + 2 * SCORE_NOISE**2))  # the gate's and the phantom's


def significant(z: Floats, screening: Screening) -> Integers:
    """The positions that pass, strongest first. The false discovery rate is Benjamini and Hochberg's."""
    order = np.argsort(-np.abs(z), kind="stable")
    share = np.arange(1, len(z) + 1) / len(z) if screening.rule == "fdr" else 1
    below = np.flatnonzero(2 * ndtr(-np.abs(z[order])) <= screening.level * share)
    return order[: below.max(initial=-1) + 1]


def distinct(votes: Floats, settled: int, count: int) -> list[int]:
    """The first `settled` positions, and in order each later one that duplicates none kept before it."""
    duplicates = np.zeros((count, count), np.bool_)
    duplicates[np.triu_indices(count, 1)] = votes[:-1] > max(votes[-1] / 2, 3)  # 3 SDs of the noise
    kept = list(range(settled))
    for position in range(settled, count):
        if not duplicates[kept, position].any():
            kept.append(position)
    return kept
