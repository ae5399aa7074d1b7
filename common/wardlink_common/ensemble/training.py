"""Trains the whole ensemble on a set of sites. Every fitted step sees those sites' patients alone."""

from dataclasses import dataclass, field, replace

import numpy as np

from wardlink_common.arrays import Integers
from wardlink_common.bedside.member import fit_bedside
from wardlink_common.ensemble.life_table import Periods, fit_periods
from wardlink_common.ensemble.members import fit_member, prepare_training
from wardlink_common.ensemble.model import Ensemble, Member, RiskCurve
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
from wardlink_common.selection.chain import select_features

CENSORING_RIDGE = 30.0
"""Firm, because an overfitted censoring model makes a few weights huge."""


@dataclass(frozen=True)
class Trained:
    ensemble: Ensemble
    curve: RiskCurve
    weighting: Weighting
    periods: Periods
    curves: dict[str, RiskCurve]
    """Each learner's own calibration, from its rank-probit score."""
    folds: list[Training] = field(default_factory=list)


async def train_ensemble(federation: Federation, sites: tuple[str, ...], survey: Survey, terms: Integers) -> Trained:
    """`terms` indexes the study's terms that the learners may use."""
    rows = Rows(sites=sites)
    (folds, ensemble), (periods, censoring) = await federation.both(
        fit_members(federation, sites, survey, terms),
        federation.both(fit_periods(federation, rows), _fit_censoring(federation, rows, survey, terms)),
    )
    return replace(await weigh_members(federation, rows, ensemble, periods, censoring), folds=folds)


async def fit_members(
    federation: Federation, sites: tuple[str, ...], survey: Survey, terms: Integers
) -> tuple[list[Training], Ensemble]:
    """The folds as the learners saw them, and the members with equal weights."""
    learners = chosen_learners(federation.study)
    parts = [*range(FOLDS), None] if "bedside" in learners else range(FOLDS)
    prepared = await federation.gather(
        prepare_training(federation, Rows(sites=sites, fold=fold), survey, terms) for fold in parts
    )

    async def models() -> tuple[list[Training], list[Member]]:
        folds = [training.balanced() for training in await select_features(prepared[:FOLDS])]
        jobs = (fit_member(name, learner, folds) for name, learner in learners.items() if name != "bedside")
        return folds, await federation.gather(jobs)

    if "bedside" in learners:  # it chooses its own features, and its points must fit the classes as they are
        (folds, members), (bedside, card) = await federation.both(models(), fit_bedside(prepared[:FOLDS], prepared[-1]))
        members.insert(list(learners).index("bedside"), bedside)
        folds = [training.note(card=card) for training in folds]
    else:
        folds, members = await models()
    return folds, Ensemble(members=tuple(members), weights=np.full(len(members), 1 / len(members)))


async def weigh_members(
    federation: Federation, rows: Rows, ensemble: Ensemble, periods: Periods, censoring: FoldModel | None
) -> Trained:
    """Weights and calibration come from all out-of-fold patients, whatever balance the learners were fitted at."""
    sums = await federation.total(
        IpcwSums(rows=rows, ensemble=ensemble, truth=periods.true_score(), censoring=censoring)
    )
    weighting = solve_weights(sums, len(ensemble.members))
    ensemble = ensemble.replace(weights=weighting.by_rule[federation.study.learners.weights])
    count = len(ensemble.members)
    alone = [ensemble.replace(weights=weights) for weights in np.eye(count) if count > 1]
    curve, *curves = await federation.gather(
        fit_risk_curve(federation, rows, model, periods) for model in (ensemble, *alone)
    )
    return Trained(ensemble, curve, weighting, periods, dict(zip(ensemble.names, curves or [curve], strict=True)))


async def _fit_censoring(federation: Federation, rows: Rows, survey: Survey, terms: Integers) -> FoldModel | None:
    """A Cox model of being lost before the horizon. Each site keeps its own baseline to itself."""
    if not federation.study.outcome.allows("censored"):
        return None
    training = await prepare_training(federation, rows, survey, terms)
    fitted = await training.fit("censoring", Linear(columns=training.width), {"ridge": (CENSORING_RIDGE, 0)})
    return FoldModel(preprocessing=training.columns.preprocessing, scorer=fitted.scorers["ridge"])
