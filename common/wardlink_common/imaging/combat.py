"""ComBat (Johnson, Li and Rabinovic 2007), split so that no site's own means or variances leave it.

The federation fits what the sites have in common: each feature's grand mean and pooled within-site SD. A site
estimates its own shift and scale from its own scans, whenever it meets a `Combat` step.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from wardlink_common.arrays import Floats, FloatsField, IntegersField
from wardlink_common.errors import DataError
from wardlink_common.preprocessing.steps import Preprocessing, Step
from wardlink_common.records import Record, Shared

FEWEST_VALUES = 5
"""A feature that a site measured less often stays as it is."""
FEWEST_REFERENCE_SCANS = 20
"""For scoring new patients."""
MOST_PASSES = 100

Holder = TypeVar("Holder", bound=Record)
Remember = Callable[[str, Callable[[], Any]], Any]


class Rescale(Step):
    """ComBat as one site has fitted it. It exists only there."""

    slope: FloatsField
    offset: FloatsField

    def apply(self, matrix: Floats) -> Floats:
        return matrix * self.slope + self.offset

    @property
    def width(self) -> int:
        return len(self.slope)


class Combat(Step):
    fold: int | None
    """A site estimates its shift and scale from its patients outside this fold."""
    size: int
    columns: IntegersField
    mean: FloatsField
    sd: FloatsField

    def apply(self, matrix: Floats) -> Floats:
        if np.isnan(matrix[:, self.columns]).all():
            return matrix
        raise DataError(
            "This model harmonises image features, so it must first adapt to this hospital's scanners. Give a table "
            f"of local patients, with at least {FEWEST_REFERENCE_SCANS} usable scans of each kind, as `--reference` "
            "(in Python, `adapted_to`). It needs no outcomes."
        )

    @property
    def width(self) -> int:
        return self.size

    def fitted_to(self, reference: Floats, fewest: int = 0) -> Step:
        """Still unfitted if the reference holds fewer scans than `fewest`."""
        standardised = (reference[:, self.columns] - self.mean) / self.sd
        if fewest and np.sum(~np.isnan(standardised).all(axis=1)) < fewest:
            return self
        known = np.sum(~np.isnan(standardised), axis=0) >= FEWEST_VALUES
        slope, offset = np.ones(self.size), np.zeros(self.size)
        if known.any():
            shift, scale = site_effects(standardised[:, known])
            mean, columns = self.mean[known], self.columns[known]
            slope[columns] = 1 / scale
            offset[columns] = mean - (mean + self.sd[known] * shift) / scale
        return Rescale(slope=slope, offset=offset)


def site_effects(values: Floats) -> tuple[Floats, Floats]:
    """Each feature's mean and SD at one site, by empirical Bayes.

    Across the features, the means have a normal prior and the variances an inverse gamma one, fitted by moments.
    """
    count, mean = np.sum(~np.isnan(values), axis=0), np.nanmean(values, axis=0)
    squares = np.nansum((values - mean) ** 2, axis=0)
    observed = np.where(squares > 1e-12, squares / (count - 1), 1)
    if len(mean) < 2:
        return mean, np.sqrt(observed)
    prior_spread = mean.var(ddof=1)
    shape = 2 + observed.mean() ** 2 / max(observed.var(ddof=1), 1e-12)
    shift, variance = mean, observed
    for _ in range(MOST_PASSES):
        trust = count * prior_spread / (count * prior_spread + variance)
        shift, before = mean.mean() + trust * (mean - mean.mean()), variance
        residual = squares + count * (mean - shift) ** 2
        variance = (residual / 2 + observed.mean() * (shape - 1)) / (count / 2 + shape - 1)
        if np.abs(variance / before - 1).max() < 1e-8:
            break
    return shift, np.sqrt(variance)


def adapted(holder: Holder, reference: Callable[[int | None], Floats], remember: Remember, fewest: int = 0) -> Holder:
    """A question or a model with every `Combat` step in it fitted to the local terms of `reference(fold)`."""

    def adapt_steps(preprocessing: Preprocessing) -> Preprocessing:
        steps: list[Step] = []  # only a selection, and the other modality's step, come before a Combat
        for step in preprocessing.steps:
            if isinstance(step, Combat):
                step = step.fitted_to(steps[0].apply(reference(step.fold)), fewest)
            steps.append(step)
        return Preprocessing(steps=tuple(steps))

    def adapt_record(record: Record) -> Record:
        if isinstance(record, Preprocessing):
            return adapt_steps(record)
        changes = {name: new for name, old in record if (new := adapt(old)) is not old}
        return record.replace(**changes) if changes else record

    def adapt(value: Any) -> Any:
        if isinstance(value, tuple):
            items = tuple(map(adapt, value))
            return value if all(new is old for new, old in zip(items, value, strict=True)) else items
        if isinstance(value, dict):
            return dict(zip(value, adapt(tuple(value.values())), strict=True)) if value else value
        if isinstance(value, Shared):
            return remember(value.digest, lambda: adapt_record(value))
        return adapt_record(value) if isinstance(value, Record) else value

    return cast(Holder, adapt(holder))
