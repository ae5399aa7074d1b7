"""What a learner is given, and what it hands back."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from wardlink_common.arrays import Floats, Integers, Singles
from wardlink_common.federation import Federation, Job
from wardlink_common.learners.optimiser import Penalty, minimise
from wardlink_common.losses import Likelihood, LossName, has_intercept, likelihood_of
from wardlink_common.models.base import Form, Parametric, Scorer
from wardlink_common.models.trees import Bins
from wardlink_common.preprocessing.bins import fit_bins
from wardlink_common.preprocessing.fold import Columns
from wardlink_common.preprocessing.steps import Step
from wardlink_common.questions.base import Rows
from wardlink_common.questions.fitting import Balance, Gradient

INTERCEPT_RIDGE = 0.01


@dataclass(frozen=True)
class Candidates:
    """One fold's model at each setting, by its description. Cross-validation picks the lowest `loss`."""

    loss: LossName
    scorers: dict[str, Scorer]


@dataclass(frozen=True)
class Training:
    """One set of training patients. Their counts are perturbed."""

    federation: Federation
    rows: Rows
    columns: Columns
    bins: Bins
    patients: float
    events: float
    balance: Balance | None = None
    notes: Mapping[str, Any] = field(default_factory=dict)
    """What the stages found, for the report."""

    def keep(self, columns: Integers) -> "Training":
        """With only these of its columns."""
        return replace(self, columns=self.columns.keep(columns), bins=self.bins.keep(columns))

    def keep_features(self, features: Iterable[str]) -> "Training":
        kept = set(features)
        return self.keep(np.flatnonzero([term.feature in kept for term in self.columns.terms]))

    async def transform(self, step: Step) -> "Training":
        """With one more step, which must keep the columns in place and on their scale."""
        columns = replace(self.columns, preprocessing=self.columns.preprocessing.then(step))
        return replace(self, columns=columns, bins=await fit_bins(self.federation, self.rows, columns))

    def note(self, **found: object) -> "Training":
        return replace(self, notes={**self.notes, **found})

    @property
    def width(self) -> int:
        return self.columns.preprocessing.width

    @property
    def likelihood(self) -> Likelihood:
        return likelihood_of(self.federation.study.outcome)

    def balanced(self) -> "Training":
        """With the commoner class scaled down to the rarer one's size, if the study asks for that."""
        method, others = self.federation.study.learners.balance, max(self.patients - self.events, 1.0)
        if method == "none":
            return self
        rarer = min(self.events, others)
        balance = Balance(events=rarer / self.events, others=rarer / others, by_sampling=method == "undersample")
        return replace(self, balance=balance, events=rarer, patients=2 * rarer)

    @property
    def null_score(self) -> float:
        """The best score that ignores the features."""
        if self.likelihood == "cox":
            return 0.0
        return float(np.log(self.events / max(self.patients - self.events, 1)))

    @property
    def information(self) -> float:
        """About what the likelihood says of a standardised column's weight: the variance of its gradient."""
        if self.likelihood == "cox":
            return self.events
        return max(self.events * (1 - self.events / self.patients), 1.0)

    @property
    def mean_curvature(self) -> float:
        return self.information / self.patients

    def random(self, purpose: str) -> np.random.Generator:
        """Public randomness, different for each training set. It hides nothing."""
        label = hashlib.sha256(f"{self.federation.seed} {self.rows.digest} {purpose}".encode())
        return np.random.default_rng(int.from_bytes(label.digest()[:16]))

    async def gradient(self, loss: LossName, form: Form, weights: Singles) -> Floats:
        question = Gradient(
            rows=self.rows,
            loss=loss,
            balance=self.balance,
            preprocessing=self.columns.preprocessing,
            form=form,
            weights=weights,
        )
        gradient = await self.federation.total(question)
        if not has_intercept(loss):
            gradient[:, -1] = 0  # only the secret term is there
        return gradient

    def start(self, loss: LossName, form: Form) -> Floats:
        """The weights of the model that ignores the features."""
        weights = np.zeros(form.size)
        weights[-1] = self.null_score if loss == "logistic" else 0
        return weights

    async def fit(
        self,
        loss: LossName,
        form: Form,
        settings: Mapping[str, tuple[Floats | float, Floats | float]],
        start: Floats | None = None,
    ) -> Candidates:
        """Minimise the loss plus each setting's (ridge, lasso): one number, or one for each parameter."""
        ridge, lasso = np.empty((2, len(settings), form.size))
        for point, setting in enumerate(settings.values()):
            ridge[point], lasso[point] = setting
        ridge[:, -1], lasso[:, -1] = INTERCEPT_RIDGE, 0
        weights = await minimise(
            lambda trial: self.gradient(loss, form, trial),
            self.start(loss, form) if start is None else start,
            Penalty(ridge, lasso),
            curvature=self.information * (2 + self.width / 8),
        )
        fitted: list[Scorer] = [Parametric(form=form, weights=row) for row in weights]
        return Candidates(loss, dict(zip(settings, fitted, strict=True)))


Learner = Callable[[Training], Job[Candidates]]
