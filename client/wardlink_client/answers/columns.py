"""Answers about the features alone."""

import numpy as np

from wardlink_client.answers.counting import commonest_weight, counts_between, power_sums
from wardlink_client.answers.registry import answers
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats
from wardlink_common.questions.columns import (
    DOUBLINGS,
    HISTOGRAM_EDGES,
    Census,
    ColumnQuestion,
    FlagOverlap,
    FoldMoments,
    Histogram,
    Magnitudes,
    Moments,
    ScaleProfile,
)


def _weights(question: ColumnQuestion, site: Workspace) -> Floats:
    return site.cohort.row_weights[site.patients(question.rows).index]


def _unlike_commonest(question: ColumnQuestion, site: Workspace) -> Floats:
    """Per term, the weight of the measured values that differ from the commonest one."""
    patients = site.patients(question.rows)

    def compute() -> Floats:
        terms, weights = patients.terms, _weights(question, site)
        return np.asarray(weights @ ~np.isnan(terms) - commonest_weight(terms, weights))

    return site.cache.get((patients, "unlike commonest"), compute)


def _clipped(question: Moments, site: Workspace) -> Floats:
    return np.clip((site.patients(question.rows).terms[:, question.columns] - question.centre) / question.reach, -1, 1)


@answers(Census)
def census(question: Census, site: Workspace) -> Floats:
    terms, weights = site.patients(question.rows).terms, _weights(question, site)
    measured, ones = ~np.isnan(terms), terms == 1
    counts = [weights @ held for held in (measured, ones, measured & ~ones & (terms != 0))]
    return np.stack([*counts, _unlike_commonest(question, site)])


@answers(Magnitudes)
def magnitudes(question: Magnitudes, site: Workspace) -> Floats:
    values = np.abs(site.patients(question.rows).terms[:, question.columns])
    return power_sums(np.log2(np.where(values > 0, values, np.nan)), _weights(question, site))


@answers(Moments)
def moments(question: Moments, site: Workspace) -> Floats:
    values, weights = _clipped(question, site), _weights(question, site)
    return np.vstack([power_sums(values, weights), weights @ (np.abs(values) == 1)])


@answers(FoldMoments)
def fold_moments(question: FoldMoments, site: Workspace) -> Floats:
    values, weights = _clipped(question, site), _weights(question, site)
    unusual = _unlike_commonest(question, site)[question.columns]
    return np.vstack([power_sums(values, weights), weights @ (values > 0), unusual])


@answers(ScaleProfile)
def scale_profile(question: ScaleProfile, site: Workspace) -> Floats:
    values, weights = site.patients(question.rows).terms[:, question.columns], _weights(question, site)
    doublings = np.log2(np.where(values > 0, values, np.nan) / question.centre)
    positive, total, _ = power_sums(np.clip(doublings / DOUBLINGS, -1, 1), weights)
    return np.stack([positive, total, weights @ (doublings > 0), _unlike_commonest(question, site)[question.columns]])


@answers(Histogram)
def histogram(question: Histogram, site: Workspace) -> Floats:
    values = site.patients(question.rows).design(question.preprocessing)[:, question.columns]
    return counts_between(values, HISTOGRAM_EDGES[1:-1], _weights(question, site))


@answers(FlagOverlap)
def flag_overlap(question: FlagOverlap, site: Workspace) -> Floats:
    held = question.preprocessing.apply(site.patients(question.rows).terms) == 1
    flags = np.column_stack([np.ones(len(held)), held]) * np.sqrt(_weights(question, site))[:, None]
    return np.asarray((flags.T @ flags)[np.triu_indices(flags.shape[1])])
