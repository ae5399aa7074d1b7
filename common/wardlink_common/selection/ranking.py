"""Ranks the features by forest importance in each fold, and keeps the top K that validate best."""

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.learners.forest import forest_shape
from wardlink_common.learners.growing import grow
from wardlink_common.learners.training import Training
from wardlink_common.models.base import FoldModel, Sum
from wardlink_common.questions.base import Rows
from wardlink_common.questions.learning import ValidationConcordance
from wardlink_common.study.learners import Ranking

TREES = 20
DEPTH = 4


def _ranks(importance: Floats) -> Floats:
    """1 for the most important. Ties share the mean of their ranks."""
    ordered = np.sort(-importance)
    return np.asarray((np.searchsorted(ordered, -importance) + np.searchsorted(ordered, -importance, "right") + 1) / 2)


async def rank_features(training: Training, repeats: int) -> dict[str, float]:
    """Each feature's mean rank over forests of different seeds, best first. Its columns' gains add up."""
    features, null = training.columns.by_feature(), Sum(constant=training.null_score)
    forests = await training.federation.gather(
        grow(training, null, forest_shape(training, TREES, DEPTH), f"ranking {repeat}") for repeat in range(repeats)
    )
    gains = np.array([forest.column_gains().sum(axis=0) for forest in forests])
    importance = np.column_stack([gains[:, columns].sum(axis=1) for columns in features.values()])
    ranks, names = np.mean([_ranks(row) for row in importance], axis=0), list(features)
    return {names[place]: float(ranks[place]) for place in np.lexsort((-importance.sum(axis=0), ranks))}


async def keep_top_ranked(folds: list[Training], settings: Ranking) -> list[Training]:
    """A fold's ranks never see its held-out patients, on whom each K is scored."""
    federation = folds[0].federation
    ranks = await federation.gather(rank_features(training, settings.repeats) for training in folds)
    sizes = sorted({min(size, max(map(len, ranks))) for size in settings.top})

    def top(size: int) -> list[Training]:
        return [training.keep_features(list(own)[:size]) for training, own in zip(folds, ranks, strict=True)]

    async def forest(training: Training) -> FoldModel:
        null = Sum(constant=training.null_score)
        trees = await grow(training, null, forest_shape(training, TREES, DEPTH), "top ranked")
        return FoldModel(preprocessing=training.columns.preprocessing, scorer=trees)

    candidates = await federation.gather(federation.gather(map(forest, top(size))) for size in sizes)
    question = ValidationConcordance(rows=Rows(sites=folds[0].rows.sites), candidates=tuple(map(tuple, candidates)))
    weight, *excess = await federation.total(question)
    found = np.clip(0.5 + np.array(excess) / max(weight, 1), 0, 1).tolist()
    best = sizes[int(np.argmax(excess))]
    curve = [{"k": size, "concordance": value} for size, value in zip(sizes, found, strict=True)]
    return [training.note(ranks=own, curve=curve, k=best) for training, own in zip(top(best), ranks, strict=True)]
