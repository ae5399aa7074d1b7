"""Answers that describe the cohort."""

import numpy as np

from wardlink_client.answers.counting import counts_between, power_sums
from wardlink_client.answers.registry import answers
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Flags, Floats
from wardlink_common.outcomes import Outcomes
from wardlink_common.questions.cohort import time_grid
from wardlink_common.questions.description import Profile, RangeCounts, RiskGroupSurvival, SubgroupSurvival
from wardlink_common.subgroups import declared_subgroups


@answers(Profile)
def profile(question: Profile, site: Workspace) -> Floats:
    patients, window = site.patients(question.rows), question.window
    weights = site.cohort.row_weights[patients.index]
    if question.had_event is not None:
        had_event = np.bincount(patients.patient, patients.outcomes.event_by_horizon)[patients.patient] > 0
        weights = weights * (had_event == question.had_event)
    values = np.clip((patients.terms[:, window.columns] - window.centre) / window.reach, -1, 1)
    return np.append(weights.sum(), power_sums(values, weights))


@answers(RangeCounts)
def range_counts(question: RangeCounts, site: Workspace) -> Floats:
    patients = site.patients(question.rows)
    return counts_between(patients.terms[:, question.columns], question.edges, site.cohort.row_weights[patients.index])


@answers(SubgroupSurvival)
def subgroup_survival(question: SubgroupSurvival, site: Workspace) -> Floats:
    patients, column = site.patients(question.rows), question.column
    members = np.ones((1, len(patients)), np.bool_)
    if column is not None:
        parts = [
            question.rows.replace(subgroup=(column, label)) for label in declared_subgroups(site.study)[column].labels
        ]
        members = np.stack([np.isin(patients.index, site.patients(rows).index) for rows in parts])
    return _survival_sums(patients.outcomes, members, time_grid(site.study.outcome))


@answers(RiskGroupSurvival)
def risk_group_survival(question: RiskGroupSurvival, site: Workspace) -> Floats:
    patients = site.patients(question.rows)
    scores = (question.ensemble.weights @ site.out_of_fold(question.ensemble))[patients.index]
    members = np.searchsorted(question.cuts, scores) == np.arange(question.groups)[:, None]
    return _survival_sums(patients.outcomes, members, time_grid(site.study.outcome))


def _survival_sums(outcomes: Outcomes, members: Flags, grid: Floats) -> Floats:
    def by_period(rows: Flags) -> Floats:
        return np.array([np.histogram(outcomes.time[rows & group], grid)[0] for group in members], np.float64)

    counts = members.sum(axis=1), by_period(outcomes.event_by_horizon), by_period(outcomes.lost)
    return np.column_stack([*counts, *_log_rank_sums(outcomes, members)])


def _log_rank_sums(outcomes: Outcomes, members: Flags) -> tuple[Floats, Floats]:
    """Observed less expected events by the horizon in each group, and their hypergeometric covariance."""
    event = outcomes.event_by_horizon & members.any(axis=0)
    times, deaths = np.unique(outcomes.time[event], return_counts=True)
    at_risk = np.cumsum(members[:, ::-1], axis=1)[:, ::-1][:, np.searchsorted(outcomes.time, times)]
    total = at_risk.sum(axis=0)
    shares, spread = at_risk / total, deaths * (total - deaths) / np.maximum(total - 1, 1)
    return (members & event).sum(axis=1) - shares @ deaths, np.diag(shares @ spread) - (shares * spread) @ shares.T
