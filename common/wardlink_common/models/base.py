"""What all models have in common: they give each patient a score, and higher is worse."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from wardlink_common.arrays import Floats, Singles, SinglesField
from wardlink_common.device_gradients import on_device, torch_gradient
from wardlink_common.preprocessing.steps import Preprocessing
from wardlink_common.records import Record, Shared

Slopes = Callable[[Floats], Floats]
"""From scores (models, patients) to a loss's derivative in each."""


class Scorer(Shared):
    def scores(self, design: Singles) -> Floats:
        """(patients, columns) -> (patients,)"""
        raise NotImplementedError


class Form(Shared):
    """A differentiable family of models. Its last parameter is the intercept."""

    @property
    def size(self) -> int:
        raise NotImplementedError

    def inputs(self, design: Singles) -> Singles:
        """Whatever does not depend on the weights, so that a site can keep it between rounds."""
        return design

    def forward(self, library: ModuleType, inputs: Any, weights: Any) -> Any:
        """Weights (models, size) -> scores (models, patients), in numpy or in torch."""
        raise NotImplementedError

    def scores(self, inputs: Singles, weights: Singles) -> Floats:
        return np.asarray(self.forward(np, inputs, weights), np.float64)

    def gradient(self, inputs: Singles, weights: Singles, slopes: Slopes) -> Floats:
        """The loss's gradient in the weights, (models, size). Torch works it out unless a form knows it."""
        return torch_gradient(self.forward, on_device(inputs, "cpu"), weights, slopes)


class Parametric(Scorer):
    form: Form
    weights: SinglesField

    def scores(self, design: Singles) -> Floats:
        return self.form.scores(self.form.inputs(design), self.weights[None])[0, :]


class Sum(Scorer):
    parts: tuple[Scorer, ...] = ()
    constant: float = 0.0

    def scores(self, design: Singles) -> Floats:
        return self.add_up(len(design), lambda part: part.scores(design))

    def add_up(self, patients: int, scores_of: Callable[[Scorer], Floats]) -> Floats:
        return sum(map(scores_of, self.parts), np.full(patients, self.constant))


class FoldModel(Record):
    """One fold's model, from the study's terms to a score."""

    preprocessing: Preprocessing
    scorer: Scorer
