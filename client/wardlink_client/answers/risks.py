"""Sums about a tested model's risks at the horizon."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from wardlink_client.answers.registry import answers
from wardlink_client.event_blur import event_blur
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats, Integers
from wardlink_common.ensemble.censoring import LARGEST_WEIGHT
from wardlink_common.losses.binary import expit
from wardlink_common.losses.cox import cox_slopes
from wardlink_common.metrics.calibration import log_hazard, log_odds
from wardlink_common.metrics.horizon import horizon_weights
from wardlink_common.metrics.pairs import by_patient
from wardlink_common.outcomes import Outcomes
from wardlink_common.questions.risks import (
    PREDICTOR_REACH,
    RISK_EDGES,
    SHIFTS,
    SLOPES,
    BandRisks,
    CalibrationGradient,
    EverFlagged,
    FlaggedCounts,
    RiskHistogram,
    RiskQuestion,
    RiskTotals,
)
from wardlink_common.questions.testing import ENSEMBLE

Kind = TypeVar("Kind", bound=RiskQuestion)


@dataclass(frozen=True)
class Risks:
    site: Workspace
    outcomes: Outcomes
    patient: Integers
    risk: Floats
    weights: Floats
    blur: Floats

    @property
    def by_state(self) -> Floats:
        """(2, rows): the weights of the events, and of the non-events."""
        events = self.weights * self.outcomes.event_by_horizon + self.blur
        return np.stack([events, self.weights - events])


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
            blur = np.zeros(len(risk)) if question.events_known and site.enough_events else event_blur(question, site)
            return answer(question, Risks(site, patients.outcomes, patients.patient, risk, weights, blur))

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
    had_event = np.bincount(rows.patient, rows.outcomes.event_by_horizon) > 0
    blur = by_patient(rows.blur, rows.patient) / rows.site.study.rows_per_patient
    return np.asarray((had_event + blur) @ (highest[:, None] >= _own_thresholds(question, rows)))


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
    design, events = np.column_stack([np.ones(len(odds)), odds]), rows.by_state[0]
    for gradient, shift in zip(gradients, SHIFTS, strict=True):
        gradient[:, :2] = (rows.weights * expit(log_odds(centre) + shift + SLOPES[:, None] * odds) - events) @ design
    if rows.site.study.outcome.kind == "survival":
        gradients[:, :, 2] = cox_slopes(rows.outcomes.time, event, SLOPES[:, None] * hazard) @ hazard
    return gradients
