"""A site's own measures at the horizon."""

import numpy as np

from wardlink_client.answers.registry import answers
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats
from wardlink_common.metrics.horizon import horizon_weights
from wardlink_common.metrics.performance import MEASURES, measure_ranking, measure_risks
from wardlink_common.questions.testing import Performance


@answers(Performance)
def performance(question: Performance, site: Workspace) -> Floats:
    patients, contender = site.patients(question.rows), question.trial.by_site[site.name]
    outcomes, survival = patients.outcomes, site.study.outcome.kind == "survival"
    table, weights = np.zeros(question.layout().shape), horizon_weights(outcomes)
    in_time = len(set(patients.patient[outcomes.event_by_horizon]))
    # The gate counts events over all follow-up; these measures rest on the two states at the horizon.
    event_free = len(set(patients.patient[~outcomes.event_by_horizon & ~outcomes.lost]))
    if weights is None or min(in_time, event_free) < site.policy.min_events:
        return table
    for entries, name, score in zip(table, contender.names, site.tested_scores(question.trial), strict=True):
        measured = measure_ranking(outcomes, score, weights, patients.patient, survival)
        if curve := contender.curves.get(name):
            measured |= measure_risks(outcomes, curve.risk(score), weights, patients.patient, survival)
        for measure, (value, error) in measured.items():
            if abs(value) + error < 1e6:
                entries[MEASURES.index(measure)] = len(patients), value, error
    return table
