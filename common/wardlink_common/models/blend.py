"""A weighted mean of models that different sites fitted, each with its own preprocessing."""

import numpy as np

from wardlink_common.arrays import Floats, FloatsField, Singles
from wardlink_common.models.base import FoldModel, Scorer
from wardlink_common.models.scoring import Batch


class Blend(Scorer):
    """Its input is the study's terms as they are, missing values included."""

    models: tuple[FoldModel, ...]
    weights: FloatsField

    def scores(self, design: Singles) -> Floats:
        terms = design.astype(np.float64)
        scores = [Batch(terms).scores(model) for model in self.models]
        return np.asarray(self.weights @ np.stack(scores))
