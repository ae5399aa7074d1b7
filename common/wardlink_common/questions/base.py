"""What every question declares, so that the site's gate can stay generic."""

from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from wardlink_common.arrays import Floats
from wardlink_common.policy import FOLDS
from wardlink_common.records import Record, Shared
from wardlink_common.study import Study


class Rows(Shared):
    """Patients are named by site and fold, never by a free predicate."""

    sites: tuple[str, ...] = Field(min_length=1)
    fold: int | None = Field(default=None, ge=0, lt=FOLDS)
    """With a fold: the patients outside it, or inside it if `held_out`."""
    held_out: bool = False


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
    rows: Rows

    def layout(self) -> Layout:
        raise NotImplementedError

    def measures(self) -> str:
        """Names what is measured. Equal names get equal noise, so asking again averages nothing away."""
        return self.digest

    def allowed_in(self, study: Study) -> bool:
        return True
