"""Drops collinear features, the one with the largest variance inflation factor first."""

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.errors import StudyError
from wardlink_common.learners.training import Training
from wardlink_common.preprocessing.steps import Select
from wardlink_common.questions.learning import ColumnProducts

MOST_COLUMNS = 200
"""The sums grow with the square of the width, and beyond this their noise hides any collinearity."""


def inflation_factors(correlations: Floats) -> Floats:
    """1 / (1 - R^2) of each column on the others. Noise can make an eigenvalue negative, which a ridge undoes."""
    ridge = 2 * max(-np.linalg.eigvalsh(correlations)[0], 0) + 1e-4
    return np.diag(np.linalg.inv(correlations + ridge * np.eye(len(correlations)))) * (1 + ridge)


async def keep_independent(training: Training, largest_factor: float) -> Training:
    """Numbers and yes/no features are judged. A feature with levels has no single factor, and stays."""
    columns = training.columns
    judged = np.flatnonzero([term.role == "value" for term in columns.terms])
    if len(judged) > MOST_COLUMNS:
        raise StudyError(
            f"learners.select.vif: {len(judged)} features are too many to prune (at most {MOST_COLUMNS}). "
            "Set 'tests' to thin them first, or use 'lasso' or 'forest'."
        )
    if len(judged) < 2:
        return training
    question = ColumnProducts(rows=training.rows, preprocessing=columns.preprocessing.then(Select(columns=judged)))
    sums, upper = np.empty((len(judged) + 1,) * 2), np.triu_indices(len(judged) + 1)
    sums[upper] = sums.T[upper] = await training.federation.total(question)
    scatter = sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:]) / max(sums[0, 0], 1)
    spread = np.sqrt(np.maximum(np.diag(scatter), 1))
    correlations = scatter / np.outer(spread, spread)
    np.fill_diagonal(correlations, 1)

    left, factors = np.arange(len(judged)), np.ones(len(judged))
    while True:
        factors[left] = inflation_factors(correlations[np.ix_(left, left)])
        if len(left) == 1 or factors[left].max() <= largest_factor:
            break
        left = np.delete(left, factors[left].argmax())
    names = [columns.terms[column].feature for column in judged]
    dropped = set(names) - {names[place] for place in left}
    kept = training.keep_features(columns.by_feature().keys() - dropped)
    return kept.note(vif=dict(zip(names, factors.tolist(), strict=True)))
