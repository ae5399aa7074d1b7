"""Answers that check the adjusted model."""

import numpy as np

from wardlink_client.answers.registry import answers
from wardlink_client.patients import Patients
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats
from wardlink_common.losses.binary import expit
from wardlink_common.losses.cox import cox_slopes
from wardlink_common.outcomes import Outcomes
from wardlink_common.preprocessing.survey import LIMIT
from wardlink_common.questions.adjusted import ClusterVariance, HazardTrend, PatientCount, ProductHolders
from wardlink_common.questions.cohort import time_grid
from wardlink_common.questions.fitting import Information


def _design_and_scores(question: Information, patients: Patients) -> tuple[Floats, Floats]:
    design = np.column_stack([question.preprocessing.apply(patients.terms), np.ones(len(patients))])
    return design, design @ question.coefficients


@answers(PatientCount)
def patient_count(question: PatientCount, site: Workspace) -> Floats:
    patients = site.patients(question.rows)
    had_event = np.bincount(patients.patient, patients.outcomes.event) > 0
    return np.array([had_event.sum(), (~had_event).sum()], np.float64)


@answers(ProductHolders)
def product_holders(question: ProductHolders, site: Workspace) -> Floats:
    """The effective number of patients in what is left of a product after its two factors are regressed out."""
    patients = site.patients(question.rows)
    design = np.clip(question.preprocessing.apply(patients.terms), -LIMIT, LIMIT)
    holders = np.zeros(len(question.pairs))
    for place, pair in enumerate(question.pairs):
        factors, product = np.column_stack([np.ones(len(design)), design[:, pair]]), design[:, pair].prod(axis=1)
        squares = np.bincount(patients.patient, (product - factors @ np.linalg.lstsq(factors, product)[0]) ** 2)
        if squares.sum() > 1e-12:
            holders[place] = squares.sum() ** 2 / (squares @ squares)
    return np.minimum(holders, 2 * site.policy.min_patients)


@answers(HazardTrend)
def hazard_trend(question: HazardTrend, site: Workspace) -> Floats:
    patients = site.patients(question.rows)
    design, scores = _design_and_scores(question, patients)
    clipped = np.clip(design[:, :-1], -LIMIT, LIMIT)
    time, event = patients.outcomes.time, patients.outcomes.event
    ends = time_grid(site.study.outcome)[1:]
    period = np.searchsorted(ends, time) / len(ends) - 0.5
    residuals = np.zeros((2, clipped.shape[1]))
    for when in np.unique(period[event]):
        residuals -= np.outer([1, when], cox_slopes(time, event & (period == when), scores[None]) @ clipped)
    return np.append([((2 * period[event]) ** power).sum() for power in range(3)], residuals)


@answers(ClusterVariance)
def cluster_variance(question: ClusterVariance, site: Workspace) -> Floats:
    patients = site.patients(question.rows)
    design, scores = _design_and_scores(question, patients)
    if question.loss == "cox":
        residuals = cox_score_residuals(patients.outcomes, scores, design)
    else:
        residuals = (patients.outcomes.event - expit(scores))[:, None] * design
    by_patient = np.zeros((patients.patient.max() + 1, design.shape[1]))
    np.add.at(by_patient, patients.patient, residuals)
    return np.asarray(((by_patient @ question.influence.T) ** 2).sum(axis=0))


def cox_score_residuals(outcomes: Outcomes, scores: Floats, design: Floats) -> Floats:
    """Each row's part of the partial likelihood's gradient, with Efron's ties."""
    risk = np.exp(np.maximum(scores - scores.max(), -600))
    weighted = risk[:, None] * np.column_stack([np.ones(len(risk)), design])
    at_risk = np.cumsum(weighted[::-1], axis=0)[::-1]
    residuals = np.zeros_like(design)
    steps = np.zeros_like(weighted)  # at the first row of each time: the hazard, and the hazard x the mean of X
    for time in np.unique(outcomes.time[outcomes.event]):
        first, end = np.searchsorted(outcomes.time, time), np.searchsorted(outcomes.time, time, "right")
        tied = first + np.flatnonzero(outcomes.event[first:end])
        gone = np.arange(len(tied)) / len(tied)
        remaining = at_risk[first] - np.outer(gone, weighted[tied].sum(axis=0))
        hazards = remaining / remaining[:, :1] ** 2
        steps[first], spared = hazards.sum(axis=0), gone @ hazards
        residuals[tied] = design[tied] - (remaining[:, 1:] / remaining[:, :1]).mean(axis=0)
        residuals[tied] += risk[tied, None] * (design[tied] * spared[0] - spared[1:])
    so_far = np.cumsum(steps, axis=0)
    return np.asarray(residuals - risk[:, None] * (design * so_far[:, :1] - so_far[:, 1:]))
