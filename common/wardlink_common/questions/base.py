"""What every question declares, so that the site's gate can stay generic."""

from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from wardlink_common.arrays import Floats
from wardlink_common.policy import FOLDS
from wardlink_common.records import Record, Shared
from wardlink_common.study import Study
from wardlink_common.subgroups import declared_subgroups


class Rows(Shared):
    """Patients are named by site, period, split, fold and declared subgroup, never by a free predicate."""

    sites: tuple[str, ...] = Field(min_length=1)
    fold: int | None = Field(default=None, ge=0, lt=FOLDS)
    """With a fold: the patients outside it, or inside it if `held_out`."""
    held_out: bool = False
    period: Literal["training", "test"] = "training"
    """The test period of a temporal validation is reached only by naming it."""
    split: int | None = Field(default=None, ge=0)
    """In repeated cross-validation: the patients whom this split trains on, or tests on if `period` is "test"."""
    subgroup: tuple[str, str] | None = None
    """A declared column, and one of its labels."""

    @property
    def narrowed(self) -> bool:
        """Such rows may be a few patients, or leave a few over, so only a perturbed answer may cover them."""
        return self.fold is not None or self.subgroup is not None or (self.split is not None and self.period == "test")

    def declared_in(self, study: Study) -> bool:
        if self.subgroup is not None:
            groups = declared_subgroups(study).get(self.subgroup[0])
            if groups is None or self.subgroup[1] not in groups.labels:
                return False
        if self.split is not None:
            return self.split < study.validation.repeats * FOLDS
        return self.period == "training" or study.validation.temporal is not None


class Release(Enum):
    """The conditions under which an answer leaves a site."""

    EXACT = "a masked, exact sum over all patients of all training sites"
    PERTURBED = "a masked sum with noise that hides one patient"
    GUARDED = "a masked, exact sum over whole sites; a site with too few events or non-events adds zeros"
    OWN_RESULT = "the site's own result, by name; zeros if it has too few events or non-events"

    @property
    def named(self) -> bool:
        return self is Release.OWN_RESULT


@dataclass(frozen=True, slots=True)
class Layout:
    """An answer is an array of integers, `bits` wide, that count units of `step`."""

    shape: tuple[int, ...]
    bits: int = 64
    step: float = 2.0**-34
    noise: float = 0.0
    """The standard deviation of the noise in the total."""
    noise_shape: tuple[int, ...] | None = None
    """Given when the same noise repeats along the leading axes."""

    def decode(self, integers: NDArray[Any]) -> Floats:
        return np.asarray(integers.reshape(self.shape) * self.step, np.float64)


def noisy_sums(*shape: int) -> Layout:
    """For sums to which one patient adds about 1 at most."""
    return Layout(shape, bits=32, step=2.0**-6, noise=1.0)


class Question(Record):
    """The first line of each kind's docstring tells a privacy officer what its answer holds."""

    release: ClassVar[Release]
    weighs_patients: ClassVar[bool] = False
    """A patient's rows add up to one, so the noise need not grow with the study's `rows_per_patient`."""
    tests: ClassVar[bool] = False
    """Nothing is fitted to the answer, so it may cover patients who are kept for testing."""
    rows: Rows

    def layout(self) -> Layout:
        raise NotImplementedError

    def measures(self) -> str:
        """Names what is measured. Equal names get equal noise, so asking again averages nothing away."""
        return self.digest

    def allowed_in(self, study: Study) -> bool:
        return True

    def objection_to_rows(self, study: Study, training_sites: tuple[str, ...]) -> str | None:
        """Why a site must not answer this about these rows, as the end of a sentence that starts with its kind."""
        rows = self.rows
        if not rows.declared_in(study):
            return "names a subgroup, period or split that the study does not declare"
        if rows.period == "test" and not self.tests:
            return "cannot cover patients who are kept for testing"
        if rows.narrowed and self.release is not Release.PERTURBED:
            return "is not perturbed, so it cannot cover one fold or subgroup"
        if rows.split is not None and self.release is Release.OWN_RESULT:
            return "is the site's own result, so it cannot cover one split"
        if self.release is Release.EXACT and rows.digest != Rows(sites=training_sites).digest:
            return "is exact, so it must cover all training sites"
        return None
