"""Imputation by bagged trees."""

import numpy as np

from wardlink_common.arrays import Floats, IntegersField
from wardlink_common.models.trees import Trees
from wardlink_common.preprocessing.steps import Impute


class TreeImpute(Impute):
    """Each of `columns` has its own trees on the others, which all share their bins. The rest take `fill`."""

    columns: IntegersField
    trees: tuple[Trees, ...]
    limit: float

    def apply(self, matrix: Floats) -> Floats:
        filled = super().apply(matrix)
        binned = self.trees[0].bins.apply(np.ascontiguousarray(filled, np.float32))
        for column, trees in zip(self.columns, self.trees, strict=True):
            missing = np.isnan(matrix[:, column])
            guesses = trees.binned_scores(binned.compress(missing, axis=1))
            filled[missing, column] = np.clip(guesses, -self.limit, self.limit)
        return filled
