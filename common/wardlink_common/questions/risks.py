"""Questions about a tested model's risks, for pooled curves and calibration."""

from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from wardlink_common.arrays import FloatsField
from wardlink_common.questions.base import Layout, Release, noisy_sums
from wardlink_common.questions.testing import ENSEMBLE, TrialQuestion

MOST_THRESHOLDS = 40
RISK_EDGES = np.concatenate(
    [[0, 0.0005, 0.001, 0.002, 0.005], np.arange(1, 10) / 100, np.arange(4, 12) / 40, np.arange(6, 21) / 20]
)
SHIFTS = np.linspace(-3, 3, 13)
SLOPES = np.linspace(-0.5, 3.5, 17)
PREDICTOR_REACH = 8.0
"""How far from its centre a log odds or log hazard may count, which bounds one patient's part."""


class RiskQuestion(TrialQuestion):
    """About one model's risks. Patients carry censoring weights; a site where any is extreme adds nothing."""

    release: ClassVar = Release.PERTURBED
    model: str = ENSEMBLE
    events_known: bool = False
    """Every site has given its own number of events, so there is none to blur."""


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
