"""Tree importance, read from the fitted models alone."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from wardlink_common.ensemble.model import Ensemble
from wardlink_common.models.base import Scorer, Sum
from wardlink_common.models.trees import Trees
from wardlink_common.preprocessing.sources import source_terms, unblended
from wardlink_common.terms import Term

MOST_LISTED = 100


def _groves(scorer: Scorer) -> Iterator[Trees]:
    if isinstance(scorer, Trees):
        yield scorer
    elif isinstance(scorer, Sum):
        for part in scorer.parts:
            yield from _groves(part)


def tree_importance(ensemble: Ensemble, terms: tuple[Term, ...]) -> dict[str, dict[str, float]]:
    """Per tree learner, each feature's share of the loss that the splits removed in training."""
    found = {}
    for member in ensemble.members:
        weights = np.zeros(len(terms))
        for weight, model in unblended(member.models):
            sources = source_terms(model.preprocessing, len(terms))
            for trees in _groves(model.scorer):
                weights[sources] += weight * trees.column_gains().sum(axis=0)
        shares: Counter[str] = Counter()
        for index in np.flatnonzero(weights):
            shares[terms[index].feature] += weights[index] / weights.sum()
        if shares:
            found[member.name] = {name: float(share) for name, share in shares.most_common(MOST_LISTED)}
    return found
