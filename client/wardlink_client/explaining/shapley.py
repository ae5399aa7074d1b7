"""Why each patient's score differs from a typical patient's: Shapley values, from a few orders of the features."""

import numpy as np
import pandas as pd

from wardlink_client.explaining.mixtures import Parts
from wardlink_common.arrays import Floats
from wardlink_common.model_file import Model
from wardlink_common.preprocessing.fold import FLAG_SCALE, fill_values
from wardlink_common.preprocessing.sources import source_terms, unblended
from wardlink_common.preprocessing.steps import Preprocessing, Standardise
from wardlink_common.terms import study_terms

ORDERS = 2
"""Each is also run backwards, which makes the values exact for a model with only pairwise interactions."""
REASONS = 3


def typical_patient(model: Model) -> Floats:
    """The training patients' means and commonest levels, as the model holds them, with nothing missing."""
    terms = study_terms(model.study)
    total, count, is_flag = np.zeros(len(terms)), np.zeros(len(terms)), np.zeros(len(terms), np.bool_)
    for weight, fold in unblended(model.fitted.ensemble.members[0].folds):
        steps = fold.preprocessing.steps
        place, scaling = next((place, step) for place, step in enumerate(steps) if isinstance(step, Standardise))
        sources = source_terms(Preprocessing(steps=steps[:place]), len(terms))
        total[sources] += weight * scaling.centre
        count[sources] += weight
        is_flag[sources] = scaling.scale == FLAG_SCALE
    typical = fill_values(terms, total / np.maximum(count, 1e-9), is_flag)
    return np.where([term.role == "missing" for term in terms], 0, typical)


def explain_rows(model: Model, terms: Floats) -> pd.DataFrame:
    """`reasons` in words, then `typical_score` and a `from_FEATURE` for each feature, which add up to the score."""
    parts, typical = Parts.of(model), typical_patient(model)
    size, random = len(parts.names), np.random.default_rng(0)
    forwards = [random.permutation(size) for _ in range(ORDERS)]
    turns = np.array([*forwards, *(size - 1 - turn for turn in forwards)])  # when each part joins, in each order
    kept = (turns[:, None, :] < np.arange(size + 1)[:, None]).reshape(-1, size)
    values, batch = np.empty((len(terms), size)), parts.batch_size(len(kept))
    for start in range(0, len(terms), batch):
        scores = parts.scores(kept, terms[start : start + batch], typical).reshape(-1, len(turns), size + 1)
        values[start : start + batch] = np.take_along_axis(np.diff(scores), turns[None], axis=2).mean(axis=1)

    def in_words(row: Floats) -> str:
        largest = [part for part in np.argsort(-np.abs(row))[:REASONS] if abs(row[part]) >= 0.005]
        return "; ".join(f"{parts.names[part]} {row[part]:+.2f}" for part in largest)

    table = pd.DataFrame(values, columns=[f"from_{name}" for name in parts.names])
    table.insert(0, "typical_score", parts.scores(kept[:1], typical[None], typical)[0, 0])
    table.insert(0, "reasons", [in_words(row) for row in values])
    return table
