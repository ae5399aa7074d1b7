"""From a fitted model's columns back to the study's terms and features."""

from collections.abc import Iterable, Iterator

import numpy as np

from wardlink_common.arrays import Integers
from wardlink_common.ensemble.model import Ensemble
from wardlink_common.models.base import FoldModel
from wardlink_common.models.blend import Blend
from wardlink_common.preprocessing.steps import Preprocessing, Select
from wardlink_common.terms import Term


def terms_by_feature(terms: tuple[Term, ...]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for index, term in enumerate(terms):
        found.setdefault(term.feature, []).append(index)
    return found


def unblended(models: Iterable[FoldModel]) -> Iterator[tuple[float, FoldModel]]:
    """Each model with a weight of one; a blend of the sites' own models gives those, with theirs."""
    for model in models:
        if isinstance(model.scorer, Blend):
            yield from zip(model.scorer.weights.tolist(), model.scorer.models, strict=True)
        else:
            yield 1.0, model


def source_terms(preprocessing: Preprocessing, terms: int) -> Integers:
    """The term behind each column that comes out. Only a `Select` changes the columns."""
    sources = np.arange(terms)
    for step in preprocessing.steps:
        if isinstance(step, Select):
            sources = sources[step.columns]
    return sources


def used_features(ensemble: Ensemble, terms: tuple[Term, ...]) -> dict[str, list[int]]:
    """All the terms of each feature that reaches any of the ensemble's models."""
    used = np.zeros(len(terms), np.bool_)
    for member in ensemble.members:
        for _, model in unblended((*member.folds, *member.models)):
            used[source_terms(model.preprocessing, len(terms))] = True
    return {name: own for name, own in terms_by_feature(terms).items() if used[own].any()}
