"""Questions that fit and tune a model with parameters."""

from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from wardlink_common.arrays import FloatsField, SinglesField
from wardlink_common.losses import Likelihood, LossName, suits
from wardlink_common.models.base import FoldModel, Form
from wardlink_common.policy import FOLDS
from wardlink_common.preprocessing.steps import Preprocessing
from wardlink_common.questions.base import Layout, Question, Release, noisy_sums
from wardlink_common.records import Record
from wardlink_common.study import Study

SECRET_TERM_SD = 2.0

FoldCandidates = Annotated[
    tuple[Annotated[tuple[FoldModel, ...], Field(min_length=FOLDS, max_length=FOLDS)], ...], Field(min_length=1)
]
"""(candidates, folds)"""


class Balance(Record):
    """Each class's weight, or its sampled share. Neither is above 1, so that the noise still hides a patient."""

    events: float = Field(gt=0, le=1)
    others: float = Field(gt=0, le=1)
    by_sampling: bool


class LossQuestion(Question):
    loss: LossName
    balance: Balance | None = None

    def allowed_in(self, study: Study) -> bool:
        if self.balance is not None and (study.learners.balance == "none" or self.release is not Release.PERTURBED):
            return False
        return suits(self.loss, study.outcome)


class Gradient(LossQuestion):
    """The gradient of a loss, summed over patients, to which the sites have added a secret linear term."""

    release: ClassVar = Release.PERTURBED
    preprocessing: Preprocessing
    form: Form
    weights: SinglesField
    """(points of the tuning grid, parameters)"""

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if self.weights.shape[1:] != (self.form.size,):
            raise ValueError("the weights do not fit the form")
        return self

    def layout(self) -> Layout:
        return Layout(self.weights.shape, 32, 2.0**-10, SECRET_TERM_SD, noise_shape=(self.form.size,))

    def measures(self) -> str:
        # Not the weights: the secret term stays fixed across rounds and penalties.
        parts = (self.rows, self.preprocessing, self.form, self.balance)
        return " ".join(["gradient", self.loss, *(part.digest for part in parts if part is not None)])


class Information(LossQuestion):
    """The loss, gradient and information matrix of the adjusted Cox or logistic model."""

    release: ClassVar = Release.EXACT
    loss: Likelihood
    preprocessing: Preprocessing
    coefficients: FloatsField
    """The last one is the intercept."""

    def layout(self) -> Layout:
        size = len(self.coefficients)
        return Layout((1 + size + size * size,))


class ValidationLoss(LossQuestion):
    """The loss of each candidate model on the patients whom it did not see, summed over the folds."""

    release: ClassVar = Release.PERTURBED
    candidates: FoldCandidates

    def layout(self) -> Layout:
        return noisy_sums(len(self.candidates))
