"""Keeps the features to which a cross-validated lasso gives any weight."""

from typing import cast

import numpy as np

from wardlink_common.ensemble.members import tune
from wardlink_common.learners.linear import fit_lasso
from wardlink_common.learners.training import Training
from wardlink_common.models.base import Parametric


async def keep_by_lasso(folds: list[Training]) -> list[Training]:
    """A fold in which the lasso keeps nothing keeps all, and leaves the shrinking to the learners."""
    _, models = await tune(fit_lasso, folds)

    def keep(training: Training, lasso: Parametric) -> Training:
        used = [training.columns.terms[column].feature for column in np.flatnonzero(lasso.weights[:-1])]
        return training.keep_features(used) if used else training

    return [keep(training, cast(Parametric, model.scorer)) for training, model in zip(folds, models, strict=True)]
