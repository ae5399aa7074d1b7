"""Answers about image features."""

import numpy as np

from wardlink_client.answers.registry import answers
from wardlink_client.phantom import phantom_shares
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats
from wardlink_common.imaging.score_test import score_statistics
from wardlink_common.losses import likelihood_of
from wardlink_common.outcomes import Outcomes
from wardlink_common.preprocessing.survey import LIMIT
from wardlink_common.questions.imaging import (
    SCORE_NOISE,
    VARIANCE_NOISE,
    DuplicateVotes,
    ScanQuestion,
    ScreeningSums,
    WithinSiteMoments,
)

VOTE_BAND = 0.15
"""A vote rises from none to full as the agreement of two features goes from this far below the mark to as far above."""


def _scanned(question: ScanQuestion, site: Workspace) -> tuple[Floats, Outcomes]:
    patients = site.patients(question.rows)
    terms = patients.terms
    scanned = np.flatnonzero(terms[:, question.scanned] == 1)
    return terms[scanned], patients.outcomes.take(scanned)


def _deviations(values: Floats) -> tuple[Floats, Floats]:
    """From each column's mean, and zero where the value is missing; and the numbers of values."""
    measured = ~np.isnan(values)
    count = measured.sum(axis=0)
    mean = np.where(measured, values, 0).sum(axis=0) / np.maximum(count, 1)
    return np.where(measured, values - mean, 0), count


def _standardised(values: Floats) -> Floats:
    """Within the site, so that a scanner's offset and gain drop out. A constant column becomes zeros."""
    deviations, count = _deviations(values)
    sd = np.sqrt(np.sum(deviations**2, axis=0) / np.maximum(count, 1))
    varies = sd > 1e-10 * np.fmax.reduce(np.abs(values), axis=0, initial=0)
    return np.asarray(np.clip(deviations / np.where(varies, sd, np.inf), -LIMIT, LIMIT))


@answers(ScreeningSums)
def screening_sums(question: ScreeningSums, site: Workspace) -> Floats:
    terms, outcomes = _scanned(question, site)
    features, clinical = _standardised(terms[:, question.columns]), _standardised(terms[:, question.adjust_for])
    statistics = score_statistics(likelihood_of(site.study.outcome), outcomes, features, clinical)
    statistics[0] += phantom_shares(question, site, len(features), SCORE_NOISE) @ features
    return np.stack([statistics[0] / SCORE_NOISE, statistics[1] / VARIANCE_NOISE])


@answers(DuplicateVotes)
def duplicate_votes(question: DuplicateVotes, site: Workspace) -> Floats:
    """Two features agree on a patient who is on the same side of both their medians.

    For normal features with correlation r, agreement less disagreement is 2 arcsin(r) / pi of the patients.
    A patient moves that count by about 2, and so a vote by about 1.
    """
    values = _scanned(question, site)[0][:, question.columns]
    measured = ~np.isnan(values).all(axis=0)
    sides = np.zeros(values.shape)
    if measured.any():
        sides[:, measured] = np.nan_to_num(np.sign(values[:, measured] - np.nanmedian(values[:, measured], axis=0)))
    patients = np.sum(~np.isnan(values).all(axis=1))
    agreement = np.abs(sides.T @ sides)[np.triu_indices(len(question.columns), 1)]
    least = (2 / np.pi * np.arcsin(question.correlation) - VOTE_BAND) * patients
    return np.append(np.clip((agreement - least) / 2, 0, VOTE_BAND * patients), VOTE_BAND * patients)


@answers(WithinSiteMoments)
def within_site_moments(question: WithinSiteMoments, site: Workspace) -> Floats:
    values = np.clip((_scanned(question, site)[0][:, question.columns] - question.centre) / question.reach, -1, 1)
    deviations, count = _deviations(values)
    return np.stack([count, np.nansum(values, axis=0), np.sum(deviations**2, axis=0)])
