"""Answers about the features alone."""

import numpy as np

from wardlink_client.answers.registry import answers
from wardlink_client.workspace import Patients, Workspace
from wardlink_common.arrays import Floats
from wardlink_common.questions.columns import (
    HISTOGRAM_EDGES,
    Census,
    FlagOverlap,
    FoldMoments,
    Histogram,
    Magnitudes,
    Moments,
)


def _unlike_commonest(patients: Patients, site: Workspace) -> Floats:
    """Per term, how many of the measured values differ from the commonest one."""

    def compute() -> Floats:
        ordered = np.sort(patients.terms, axis=0)
        position = np.arange(len(ordered))[:, None]
        starts_run = np.ones(ordered.shape, np.bool_)
        starts_run[1:] = ordered[1:] != ordered[:-1]
        run_so_far = position + 1 - np.maximum.accumulate(position * starts_run, axis=0)
        measured = ~np.isnan(ordered)
        return np.asarray(measured.sum(axis=0) - (run_so_far * measured).max(axis=0, initial=0), np.float64)

    return site.cache.get((patients, "unlike commonest"), compute)


def _power_sums(values: Floats) -> Floats:
    return np.stack([np.sum(~np.isnan(values), axis=0), np.nansum(values, axis=0), np.nansum(values**2, axis=0)])


def _clipped(question: Moments, site: Workspace) -> Floats:
    return np.clip((site.patients(question.rows).terms[:, question.columns] - question.centre) / question.reach, -1, 1)


@answers(Census)
def census(question: Census, site: Workspace) -> Floats:
    patients = site.patients(question.rows)
    terms = patients.terms
    measured, ones, zeros = np.sum([~np.isnan(terms), terms == 1, terms == 0], axis=1)
    return np.stack([measured, ones, measured - ones - zeros, _unlike_commonest(patients, site)])


@answers(Magnitudes)
def magnitudes(question: Magnitudes, site: Workspace) -> Floats:
    values = np.abs(site.patients(question.rows).terms[:, question.columns])
    return _power_sums(np.log2(np.where(values > 0, values, np.nan)))


@answers(Moments)
def moments(question: Moments, site: Workspace) -> Floats:
    values = _clipped(question, site)
    return np.vstack([_power_sums(values), np.sum(np.abs(values) == 1, axis=0)])


@answers(FoldMoments)
def fold_moments(question: FoldMoments, site: Workspace) -> Floats:
    values = _clipped(question, site)
    unusual = _unlike_commonest(site.patients(question.rows), site)[question.columns]
    return np.vstack([_power_sums(values), np.sum(values > 0, axis=0), unusual])


@answers(Histogram)
def histogram(question: Histogram, site: Workspace) -> Floats:
    values = site.patients(question.rows).design(question.preprocessing)[:, question.columns]
    columns, cells = question.layout().shape
    cell = np.searchsorted(HISTOGRAM_EDGES[1:-1], values) + cells * np.arange(columns)
    return np.bincount(cell.ravel(), minlength=columns * cells).reshape(columns, cells).astype(np.float64)


@answers(FlagOverlap)
def flag_overlap(question: FlagOverlap, site: Workspace) -> Floats:
    held = question.preprocessing.apply(site.patients(question.rows).terms) == 1
    flags = np.column_stack([np.ones(len(held)), held])
    return np.asarray((flags.T @ flags)[np.triu_indices(flags.shape[1])])
