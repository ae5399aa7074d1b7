"""Questions that test fitted models. No model is fitted to their answers."""

from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from wardlink_common.arrays import FloatsField
from wardlink_common.ensemble.model import Ensemble, RiskCurve
from wardlink_common.metrics.performance import MEASURES
from wardlink_common.questions.base import Layout, Question, Release, noisy_sums
from wardlink_common.records import Shared
from wardlink_common.study import Study
from wardlink_common.study.validation import Subgroups

ENSEMBLE = "ensemble"
MOST_THRESHOLDS = 40
RISK_EDGES = np.concatenate(
    [[0, 0.0005, 0.001, 0.002, 0.005], np.arange(1, 10) / 100, np.arange(4, 12) / 40, np.arange(6, 21) / 20]
)
SHIFTS = np.linspace(-3, 3, 13)
SLOPES = np.linspace(-0.5, 3.5, 17)
PREDICTOR_REACH = 8.0
"""How far from its centre a log odds or log hazard may count, which bounds one patient's part."""


class Contender(Shared):
    """A fitted ensemble under test. Its models are its learners, and then the ensemble itself."""

    ensemble: Ensemble
    curves: dict[str, RiskCurve] = Field(default_factory=dict)
    """For each model that gives risks."""
    trained_at: tuple[str, ...] = ()
    """The sites on whose patients thresholds may be chosen."""
    out_of_fold: bool = False
    """Set at a site that trained it: each patient is scored by the fold that did not see them."""

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.ensemble.names, ENSEMBLE)


class Trial(Shared):
    """What each site tests. Left-out sites test different models, and still share one masked total."""

    by_site: dict[str, Contender] = Field(min_length=1)

    @classmethod
    def of(cls, sites: tuple[str, ...], contender: Contender) -> Self:
        return cls(by_site=dict.fromkeys(sites, contender))

    @property
    def first(self) -> Contender:
        return next(iter(self.by_site.values()))


def outcome_windows(study: Study) -> Subgroups | None:
    """The spans of time to the outcome within which events are compared with the event-free."""
    if study.validation.time_to_outcome:
        return study.validation.time_to_outcome.windows
    if study.outcome.kind == "survival":
        return Subgroups(cuts=tuple(study.outcome.end / parts for parts in (8, 4, 2)))
    return None


class TrialQuestion(Question):
    tests: ClassVar = True
    trial: Trial

    @model_validator(mode="after")
    def _check_sites(self) -> Self:
        if not self.trial.by_site.keys() >= set(self.rows.sites):
            raise ValueError("each site needs a model to test")
        return self


class Discrimination(TrialQuestion):
    """The site's number of events, each model's C or AUC, and standard errors of these and of their differences.

    The models are the trial's; or a rival or comparator, and then the trial's ensemble. Each is compared with the last.
    """

    release: ClassVar = Release.OWN_RESULT
    rival: Trial | None = None
    comparator: str | None = None

    @property
    def models(self) -> int:
        return 2 if self.rival or self.comparator else len(self.trial.first.names)

    def layout(self) -> Layout:
        return Layout((1 + 3 * self.models,), step=2.0**-32)

    def allowed_in(self, study: Study) -> bool:
        return self.comparator is None or self.comparator in study.validation.comparators


class PooledDiscrimination(Discrimination):
    """Over small sites or a subgroup: events, events x (C - 1/2) for each model, and sums for the variances."""

    release: ClassVar = Release.PERTURBED
    window: str | None = None
    """One of `outcome_windows`."""

    def layout(self) -> Layout:
        return noisy_sums(2 + 4 * self.models)

    def allowed_in(self, study: Study) -> bool:
        windows = outcome_windows(study)
        return super().allowed_in(study) and self.window in (None, *(windows.labels if windows else ()))


class Performance(TrialQuestion):
    """The site's AUC, Uno's C, average precision, Brier score and calibration, with their standard errors.

    Per model and measure: the number of rows (zero if not estimable), the value, and its standard error.
    """

    release: ClassVar = Release.OWN_RESULT

    def layout(self) -> Layout:
        return Layout((len(self.trial.first.names), len(MEASURES), 3), step=2.0**-32)


class RiskQuestion(TrialQuestion):
    """About one model's risks. Patients carry censoring weights; a site where any is extreme adds nothing."""

    release: ClassVar = Release.PERTURBED
    model: str = ENSEMBLE


class RiskTotals(RiskQuestion):
    """The numbers of patients and events, and the sums of the risks, their squared errors and the weights."""

    def layout(self) -> Layout:
        return noisy_sums(6)


class RiskHistogram(RiskQuestion):
    """Counts of events and of non-events in 36 fixed bands of risk."""

    def layout(self) -> Layout:
        return noisy_sums(2, len(RISK_EDGES) - 1)


class FlaggedCounts(RiskQuestion):
    """Counts of events and of non-events whose risk reaches each of at most 40 thresholds."""

    thresholds: FloatsField
    """(sites, thresholds)"""

    @model_validator(mode="after")
    def _check_thresholds(self) -> Self:
        if self.thresholds.shape[:-1] != (len(self.rows.sites),) or self.thresholds.shape[-1] > MOST_THRESHOLDS:
            raise ValueError(f"each site needs its thresholds, at most {MOST_THRESHOLDS}")
        return self

    def layout(self) -> Layout:
        return noisy_sums(2, self.thresholds.shape[1])


class EverFlagged(FlaggedCounts):
    """Counts of patients with an event whose risk reaches each threshold on any of their rows."""

    weighs_patients: ClassVar = True

    def layout(self) -> Layout:
        return noisy_sums(self.thresholds.shape[1])


class BandRisks(RiskQuestion):
    """Per band of risk, the sum of the patients' places between its two edges."""

    edges: FloatsField
    """Rising, from 0 to 1."""

    def layout(self) -> Layout:
        return noisy_sums(len(self.edges) - 1)


class CalibrationGradient(RiskQuestion):
    """The gradient of the regression of the outcome on the predicted risk, over a fixed grid of lines.

    The line is centre + shift + slope (log odds - centre). Per shift and slope: the logistic loss's derivatives
    in both, then the derivative of Cox's loss in the slope on the log hazard.
    """

    centre: float = Field(gt=0, lt=1)
    """About the mean risk."""

    def layout(self) -> Layout:
        return Layout((len(SHIFTS), len(SLOPES), 3), 32, 2.0**-6, 1.0, noise_shape=(3,))
