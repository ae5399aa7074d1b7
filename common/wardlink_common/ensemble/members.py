"""Cross-fitting: a learner is fitted in every fold, tuned, and put on the rank-probit scale."""

import numpy as np
from scipy.special import ndtri

from wardlink_common.arrays import Integers
from wardlink_common.ensemble.model import Member, RankProbit
from wardlink_common.federation import Federation
from wardlink_common.imaging.harmonising import harmonise_images
from wardlink_common.imaging.screening import screen_images
from wardlink_common.learners.imputation import impute
from wardlink_common.learners.training import Candidates, Learner, Training
from wardlink_common.models.base import FoldModel, Scorer, Sum
from wardlink_common.preprocessing.bins import cumulative_shares, fit_bins
from wardlink_common.preprocessing.fold import fit_columns
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows
from wardlink_common.questions.cohort import EventCount
from wardlink_common.questions.fitting import ValidationLoss
from wardlink_common.questions.scores import SCORE_REACH, ScoreHistogram, ScoreMoments

_BANDS = np.sinh(np.linspace(-2.2, 2.2, 25))
"""Edges of the score histogram, in mean absolute deviations."""


async def prepare_training(federation: Federation, rows: Rows, survey: Survey, terms: Integers) -> Training:
    terms = await screen_images(federation, rows, survey, terms)
    columns, (patients, events) = await federation.both(
        fit_columns(federation, rows, survey, terms), federation.total(EventCount(rows=rows))
    )
    columns = await harmonise_images(federation, rows, survey, columns)
    bins = await fit_bins(federation, rows, columns)
    training = Training(federation, rows, columns, bins, max(patients, events, 2.0), max(events, 1.0))
    return await impute(training) if training.width else training


async def fit_member(name: str, learner: Learner, folds: list[Training]) -> Member:
    federation, rows = folds[0].federation, Rows(sites=folds[0].rows.sites)
    setting, models = await tune(learner, folds)
    centred = await federation.gather(map(centre_scores, folds, models))
    models = tuple(model for model, _ in centred)
    spread = float(np.mean([spread for _, spread in centred]))
    return Member(
        name=name,
        setting=setting,
        folds=models,
        rank_probit=await _rank_probit(federation, rows, models, spread),
    )


async def tune(learner: Learner, folds: list[Training]) -> tuple[str, tuple[FoldModel, ...]]:
    """The setting with the lowest out-of-fold loss, and each fold's model at it."""
    federation, rows = folds[0].federation, Rows(sites=folds[0].rows.sites)
    usable = [index for index, training in enumerate(folds) if training.width]
    fits: dict[int, Candidates] = dict(
        zip(usable, await federation.gather(learner(folds[index]) for index in usable), strict=True)
    )

    def models_at(setting: str) -> tuple[FoldModel, ...]:
        scorers: list[Scorer] = [
            fits[index].scorers[setting] if index in fits else Sum() for index in range(len(folds))
        ]
        return tuple(
            FoldModel(preprocessing=training.columns.preprocessing, scorer=scorer)
            for training, scorer in zip(folds, scorers, strict=True)
        )

    settings = list(fits[usable[0]].scorers) if usable else ["too few patients to fit"]
    best = 0
    if len(settings) > 1:
        loss, balance = fits[usable[0]].loss, folds[usable[0]].balance
        question = ValidationLoss(rows=rows, loss=loss, balance=balance, candidates=tuple(map(models_at, settings)))
        best = int(np.argmin(await federation.total(question)))
    return settings[best], models_at(settings[best])


async def centre_scores(training: Training, model: FoldModel) -> tuple[FoldModel, float]:
    """A survival loss fixes a score only up to a constant, and the folds' scores must be comparable.

    Also returns the mean absolute score. The second look clips closer, so that the noise matters less.
    """
    reach = SCORE_REACH
    for _ in range(2):
        question = ScoreMoments(rows=training.rows, model=model, reach=reach)
        count, total, absolute = await training.federation.total(question)
        shift, spread = reach * total / max(count, 1), reach * max(absolute, 2) / max(count, 1)
        model = model.replace(scorer=Sum(parts=(model.scorer,), constant=-shift))
        reach = min(3 * spread, SCORE_REACH)
    return model, spread


async def _rank_probit(federation: Federation, rows: Rows, folds: tuple[FoldModel, ...], spread: float) -> RankProbit:
    edges = spread * _BANDS
    counts = await federation.total(ScoreHistogram(rows=rows, folds=folds, edges=edges))
    shares = cumulative_shares(counts)[1:-1]
    tail = 5 / max(counts.sum(), 10)
    # Only edges with patients on both sides, and between each other, are known well enough to be knots.
    known = (shares > tail) & (shares < 1 - tail) & (counts[:-1] > 2)
    if known.sum() < 2:
        return RankProbit(knots=np.array([-1.25, 1.25]) * spread, probits=np.array([-1.0, 1.0]))
    return RankProbit(knots=edges[known], probits=ndtri(shares[known]))
