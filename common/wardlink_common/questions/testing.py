"""Questions that test fitted models. No model is fitted to their answers."""

from functools import cached_property
from typing import ClassVar, Self

from pydantic import Field, model_validator

from wardlink_common.ensemble.model import Ensemble, RiskCurve
from wardlink_common.metrics.performance import MEASURES
from wardlink_common.questions.base import Layout, Question, Release, noisy_sums
from wardlink_common.records import Shared
from wardlink_common.study import Study
from wardlink_common.study.validation import Subgroups

ENSEMBLE = "ensemble"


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

    @cached_property
    def one_model(self) -> bool:
        """Only then can patients of different sites be put in one order."""
        return len({contender.digest for contender in self.by_site.values()}) == 1

    @property
    def of_new_patients(self) -> bool:
        """Whether it tests a finished model: at external sites, or in the test period."""
        return self.one_model and not self.first.out_of_fold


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
