"""Trains the whole ensemble on a set of sites. Every fitted step sees those sites' patients alone."""

from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Integers
from wardlink_common.ensemble.life_table import Periods, fit_periods
from wardlink_common.ensemble.members import fit_member, prepare_training
from wardlink_common.ensemble.model import Ensemble, RiskCurve
from wardlink_common.ensemble.risk import fit_risk_curve
from wardlink_common.ensemble.weights import Weighting, solve_weights
from wardlink_common.federation import Federation
from wardlink_common.learners.catalogue import chosen_learners
from wardlink_common.learners.training import Training
from wardlink_common.models.base import FoldModel
from wardlink_common.models.linear import Linear
from wardlink_common.policy import FOLDS
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows
from wardlink_common.questions.scores import IpcwSums

CENSORING_RIDGE = 30.0
"""Firm, because an overfitted censoring model makes a few weights huge."""


@dataclass(frozen=True)
class Trained:
    ensemble: Ensemble
    curve: RiskCurve
    weighting: Weighting
    periods: Periods
    folds: list[Training]


async def train_ensemble(federation: Federation, sites: tuple[str, ...], survey: Survey, terms: Integers) -> Trained:
    """`terms` indexes the study's terms that the learners may use."""
    rows = Rows(sites=sites)
    (folds, ensemble), (periods, censoring) = await federation.both(
        _fit_members(federation, sites, survey, terms),
        federation.both(fit_periods(federation, rows), _fit_censoring(federation, rows, survey, terms)),
    )
    sums = await federation.total(
        IpcwSums(rows=rows, ensemble=ensemble, truth=periods.true_score(), censoring=censoring)
    )
    weighting = solve_weights(sums, len(ensemble.members))
    ensemble = ensemble.replace(weights=weighting.by_rule[federation.study.learners.weights])
    return Trained(ensemble, await fit_risk_curve(federation, rows, ensemble, periods), weighting, periods, folds)


async def _fit_members(
    federation: Federation, sites: tuple[str, ...], survey: Survey, terms: Integers
) -> tuple[list[Training], Ensemble]:
    folds = await federation.gather(
        prepare_training(federation, Rows(sites=sites, fold=fold), survey, terms) for fold in range(FOLDS)
    )
    learners = chosen_learners(federation.study)
    members = await federation.gather(fit_member(name, learner, folds) for name, learner in learners.items())
    return folds, Ensemble(members=tuple(members), weights=np.full(len(members), 1 / len(members)))


async def _fit_censoring(federation: Federation, rows: Rows, survey: Survey, terms: Integers) -> FoldModel | None:
    """A Cox model of being lost before the horizon. Each site keeps its own baseline to itself."""
    if not federation.study.outcome.allows("censored"):
        return None
    training = await prepare_training(federation, rows, survey, terms)
    fitted = await training.fit("censoring", Linear(columns=training.width), {"ridge": (CENSORING_RIDGE, 0)})
    return FoldModel(preprocessing=training.columns.preprocessing, scorer=fitted.scorers["ridge"])
