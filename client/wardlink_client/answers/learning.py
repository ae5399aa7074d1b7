"""Answers for prototypes, the choice of features, and the bedside score."""

import numpy as np

from wardlink_client.answers.counting import counts_between
from wardlink_client.answers.registry import answers
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats
from wardlink_common.losses.ranking import concordance
from wardlink_common.models.prototypes import squared_distances
from wardlink_common.questions.learning import (
    REACH,
    ClusterSums,
    ColumnProducts,
    OutcomeHistogram,
    PointsTable,
    ValidationConcordance,
)


@answers(ClusterSums)
def cluster_sums(question: ClusterSums, site: Workspace) -> Floats:
    """The first column is the cluster's patients and events; the others are each column's count and sum."""
    patients = site.patients(question.rows)
    design = patients.design(question.preprocessing).astype(np.float64)
    nearest = squared_distances(design, question.centres).argmin(axis=1)
    members = (nearest == np.arange(len(question.centres))[:, None]).astype(np.float64)
    values = np.column_stack([patients.outcomes.event_by_horizon, np.clip(design / REACH, -1, 1)])
    return np.stack([members @ ~np.isnan(values), members @ np.nan_to_num(values)], axis=1)


@answers(OutcomeHistogram)
def outcome_histogram(question: OutcomeHistogram, site: Workspace) -> Floats:
    patients = site.patients(question.rows)
    design, outcomes = patients.design(question.preprocessing), patients.outcomes
    kind = outcomes.event_by_horizon + 2 * outcomes.lost
    parts = (design[kind == number] for number in range(3))
    return np.stack([counts_between(part, question.edges, np.ones(len(part))) for part in parts])


@answers(ColumnProducts)
def column_products(question: ColumnProducts, site: Workspace) -> Floats:
    design = site.patients(question.rows).design(question.preprocessing)
    values = np.column_stack([np.ones(len(design)), np.clip(design / REACH, -1, 1)])
    return np.asarray((values.T @ values)[np.triu_indices(values.shape[1])])


@answers(ValidationConcordance)
def validation_concordance(question: ValidationConcordance, site: Workspace) -> Floats:
    outcomes = site.everyone.outcomes
    scores = np.empty((len(question.candidates), len(site.everyone)))
    for fold, patients in enumerate(site.held_out):
        scores[:, patients.index] = [patients.scores(folds[fold]) for folds in question.candidates]
    found = np.array([concordance(outcomes.time, outcomes.event, score) for score in scores])
    # With few non-events, one of them sways every event's pairs; the weight must not exceed their number.
    weight = min(outcomes.event.sum(), (~outcomes.event).sum() + 1)
    return np.zeros(len(found) + 1) if np.isnan(found[0]) else weight * np.append(1, found - 0.5)


@answers(PointsTable)
def points_table(question: PointsTable, site: Workspace) -> Floats:
    patients, cells = site.patients(question.rows), question.highest + 1
    totals = np.clip(np.rint(patients.scores(question.total)), 0, question.highest).astype(np.int64)
    return np.bincount(totals + cells * patients.outcomes.event, minlength=2 * cells).reshape(2, -1).astype(np.float64)
