"""Answers about models' risks at the horizon."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from wardlink_client.answers.registry import answers
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats, Integers
from wardlink_common.ensemble.censoring import LARGEST_WEIGHT
from wardlink_common.losses.binary import expit
from wardlink_common.losses.cox import cox_loss
from wardlink_common.metrics.calibration import log_hazard, log_odds
from wardlink_common.metrics.horizon import horizon_weights
from wardlink_common.metrics.pairs import by_patient
from wardlink_common.metrics.performance import MEASURES, measure_ranking, measure_risks
from wardlink_common.outcomes import Outcomes
from wardlink_common.questions.testing import (
    ENSEMBLE,
    PREDICTOR_REACH,
    RISK_EDGES,
    SHIFTS,
    SLOPES,
    BandRisks,
    CalibrationGradient,
    EverFlagged,
    FlaggedCounts,
    Performance,
    RiskHistogram,
    RiskQuestion,
    RiskTotals,
)

Kind = TypeVar("Kind", bound=RiskQuestion)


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


@dataclass(frozen=True)
class Risks:
    site: Workspace
    outcomes: Outcomes
    patient: Integers
    risk: Floats
    weights: Floats

    @property
    def by_state(self) -> Floats:
        """(2, rows): the weights of the events, and of the non-events."""
        event = self.outcomes.event_by_horizon
        return np.stack([self.weights * event, self.weights * ~event])


def answers_about_risks(kind: type[Kind]) -> Callable[[Callable[[Kind, Risks], Floats]], None]:
    def register(answer: Callable[[Kind, Risks], Floats]) -> None:
        @answers(kind)
        def with_risks(question: Kind, site: Workspace) -> Floats:
            patients, contender = site.patients(question.rows), question.trial.by_site[site.name]
            weights = horizon_weights(patients.outcomes)
            if weights is None or weights.max() > LARGEST_WEIGHT:
                return np.zeros(question.layout().shape)
            score = site.tested_scores(question.trial)[contender.names.index(question.model), patients.index]
            # A learner without risks of its own borrows the ensemble's curve, which keeps its order of patients.
            risk = contender.curves.get(question.model, contender.curves[ENSEMBLE]).risk(score)
            return answer(question, Risks(site, patients.outcomes, patients.patient, risk, weights))

    return register


@answers_about_risks(RiskTotals)
def risk_totals(question: RiskTotals, rows: Risks) -> Floats:
    """Rows, events, risks, squared errors, their squares, and the squares of the patients' weights, scaled down."""
    error = (rows.outcomes.event_by_horizon - rows.risk) ** 2
    squared_weights = (by_patient(rows.weights, rows.patient) ** 2).sum()
    scale = LARGEST_WEIGHT * rows.site.study.rows_per_patient
    sums = rows.by_state[0].sum(), rows.risk.sum(), rows.weights @ error, rows.weights @ error**2
    return np.array([len(error), *sums, squared_weights / scale])


@answers_about_risks(RiskHistogram)
def risk_histogram(question: RiskHistogram, rows: Risks) -> Floats:
    return np.stack([np.histogram(rows.risk, RISK_EDGES, weights=weights)[0] for weights in rows.by_state])


def _own_thresholds(question: FlaggedCounts, rows: Risks) -> Floats:
    return np.asarray(question.thresholds[question.rows.sites.index(rows.site.name)])


@answers_about_risks(FlaggedCounts)
def flagged_counts(question: FlaggedCounts, rows: Risks) -> Floats:
    return np.asarray(rows.by_state @ (rows.risk[:, None] >= _own_thresholds(question, rows)))


@answers_about_risks(EverFlagged)
def ever_flagged(question: EverFlagged, rows: Risks) -> Floats:
    highest = np.zeros(rows.patient.max() + 1)
    np.maximum.at(highest, rows.patient, rows.risk)
    with_event = highest[np.unique(rows.patient[rows.outcomes.event_by_horizon])]
    return np.asarray((with_event[:, None] >= _own_thresholds(question, rows)).sum(axis=0), np.float64)


@answers_about_risks(BandRisks)
def band_risks(question: BandRisks, rows: Risks) -> Floats:
    edges = question.edges
    band = np.searchsorted(edges[1:-1], rows.risk, "right")
    place = np.clip((rows.risk - edges[band]) / np.diff(edges)[band], 0, 1)
    return np.asarray(np.bincount(band, rows.weights * place, len(edges) - 1), np.float64)


@answers_about_risks(CalibrationGradient)
def calibration_gradient(question: CalibrationGradient, rows: Risks) -> Floats:
    event, centre = rows.outcomes.event_by_horizon, np.array(question.centre)
    odds, hazard = (
        np.clip(scale(rows.risk) - scale(centre), -PREDICTOR_REACH, PREDICTOR_REACH) for scale in (log_odds, log_hazard)
    )
    gradients = np.zeros(question.layout().shape)
    design = np.column_stack([rows.weights, rows.weights * odds])
    for gradient, shift in zip(gradients, SHIFTS, strict=True):
        gradient[:, :2] = (expit(log_odds(centre) + shift + SLOPES[:, None] * odds) - event) @ design
    if rows.site.study.outcome.kind == "survival":
        gradients[:, :, 2] = cox_loss(rows.outcomes.time, event, SLOPES[:, None] * hazard)[1] @ hazard
    return gradients
