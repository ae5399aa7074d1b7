"""The rows of Table 1, and what one group's perturbed sums say about each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.preprocessing.sources import terms_by_feature
from wardlink_common.preprocessing.survey import LIMIT, Survey
from wardlink_common.questions.description import ProfileWindow
from wardlink_common.small_cells import SmallCells
from wardlink_common.study.images import SCANNED
from wardlink_server.description import significance

MOST_VARIABLES = 100
DESCRIBED_GROUPS = ("clinical", SCANNED)
FEWEST_FOR_SD = 60
"""Below this, the noise in a sum of squares is a quarter of the variance or more."""


@dataclass(frozen=True)
class Sums:
    """Of some groups: (groups,) patients, and (groups, the window's columns) for the others."""

    patients: Floats
    measured: Floats
    first: Floats
    second: Floats

    @classmethod
    def stack(cls, profiles: list[Floats]) -> "Sums":
        table = np.stack(profiles)
        return cls(table[:, 0], *np.split(table[:, 1:], 3, axis=1))


@dataclass(frozen=True)
class Variable:
    """Only its missingness is described: the survey gave it no scale."""

    name: str
    places: slice
    """In the window's columns."""

    def summaries(self, sums: Sums, cells: SmallCells) -> list[dict[str, Any]]:
        missing = sums.patients - sums.measured[:, self.places.start]
        return [{"missing": cells.shown(count)} for count in missing]

    def test(self, sums: Sums, cells: SmallCells) -> float:
        return np.nan


@dataclass(frozen=True)
class Number(Variable):
    centre: float
    reach: float

    def _moments(self, sums: Sums, cells: SmallCells) -> tuple[Floats, Floats, Floats]:
        """Counts, means and variances of the clipped values; NaN where too few are measured."""
        column = self.places.start
        counts = np.where(sums.measured[:, column] >= max(cells.fewest, 5), sums.measured[:, column], np.nan)
        means = np.clip(sums.first[:, column] / counts, -1, 1)
        return counts, means, (sums.second[:, column] - counts * means**2) / (counts - 1)

    @staticmethod
    def _within(counts: Floats, variances: Floats) -> float:
        """The pooled variance, kept above what the noise alone could make of it."""
        freedom = np.nansum(counts - 1)
        least = np.sqrt(significance.NOISE_VARIANCE * np.isfinite(counts).sum()) + 1e-9
        return float(max(np.nansum((counts - 1) * variances), least) / max(freedom, 1))

    def summaries(self, sums: Sums, cells: SmallCells) -> list[dict[str, Any]]:
        counts, means, variances = self._moments(sums, cells)
        spread = np.sqrt(np.where((counts >= FEWEST_FOR_SD) & (variances > 0), variances, np.nan))
        rest = np.nansum(counts) - counts
        others = (np.nansum(counts * means) - counts * means) / np.where(rest > 0, rest, np.nan)
        shifts = (means - others) / np.sqrt(self._within(counts, variances))
        return [
            found | {"mean": self.centre + self.reach * mean, "sd": self.reach * sd, "shift": round(shift, 2)}
            for found, mean, sd, shift in zip(
                super().summaries(sums, cells), means.tolist(), spread.tolist(), shifts.tolist(), strict=True
            )
        ]

    def test(self, sums: Sums, cells: SmallCells) -> float:
        counts, means, variances = self._moments(sums, cells)
        known = np.isfinite(counts)
        if known.sum() < 2:
            return np.nan
        within = self._within(counts, variances)
        return significance.anova(counts[known], means[known], within, significance.NOISE_VARIANCE)


@dataclass(frozen=True)
class Categories(Variable):
    """A flag has the one level 'yes'."""

    levels: tuple[str, ...]

    def table(self, measured: Floats, ones: Floats) -> Floats:
        """(groups, levels), and for a flag also those who do not hold it."""
        counts = ones[:, self.places]
        return counts if len(self.levels) > 1 else np.hstack([counts, measured[:, self.places] - counts])

    def summaries(self, sums: Sums, cells: SmallCells) -> list[dict[str, Any]]:
        table = self.table(sums.measured, sums.first)
        rounded = cells.rounded(table)
        rest = rounded.sum(axis=0) - rounded
        with np.errstate(divide="ignore", invalid="ignore"):
            own, others = (part / part.sum(axis=1, keepdims=True) for part in (rounded, rest))
            shifts = np.nan_to_num((own - others) / np.sqrt((own * (1 - own) + others * (1 - others) + 0.01) / 2))
        known = ~cells.hides(table)
        largest = shifts[:, 0] if len(self.levels) == 1 else np.abs(shifts * known).max(axis=1)
        largest[(known.sum(axis=1) < 2) | ~rest.any(axis=1)] = np.nan
        return [
            found | {"counts": dict(zip(self.levels, map(cells.shown, counts), strict=False)), "shift": round(shift, 2)}
            for found, counts, shift in zip(super().summaries(sums, cells), table, largest.tolist(), strict=True)
        ]

    def test(self, sums: Sums, cells: SmallCells) -> float:
        table, noise = self.table(sums.measured, sums.first), significance.NOISE_VARIANCE
        noise *= 1.5 if len(self.levels) == 1 else 1  # a flag's second column is the difference of two sums
        table = table[np.ix_(~cells.hides(table.sum(axis=1)), ~cells.hides(table.sum(axis=0)))]
        if cells.hides(table).any():
            table, noise = cells.rounded(table), noise + cells.step**2 / 12
        return significance.chi_squared(np.maximum(table, 0), noise)


def table_variables(survey: Survey) -> tuple[list[Variable], ProfileWindow]:
    """The first clinical features, and whether a patient has each kind of image."""
    variables: list[Variable] = []
    columns: list[int] = []
    features = terms_by_feature(survey.terms)
    described = [name for name, terms in features.items() if survey.terms[terms[0]].group in DESCRIBED_GROUPS]
    features = {name: features[name] for name in described[:MOST_VARIABLES] or list(features)[:1]}
    centre, reach = np.where(survey.is_flag, 0, survey.centre), np.where(survey.is_flag, 1, LIMIT * survey.scale)
    for name, indices in features.items():
        own = [index for index in indices if survey.terms[index].role != "missing"]
        places, first = slice(len(columns), len(columns) + len(own)), own[0]
        columns += own
        if survey.terms[first].role == "level":
            variables.append(
                Categories(name, places, tuple(survey.terms[index].name[len(name) + 1 :] for index in own))
            )
        elif survey.is_flag[first]:
            variables.append(Categories(name, places, ("yes",)))
        elif first in survey.excluded:
            variables.append(Variable(name, places))
            reach[first] = np.inf
        else:
            variables.append(Number(name, places, float(centre[first]), float(reach[first])))
    return variables, ProfileWindow(columns=np.array(columns), centre=centre[columns], reach=reach[columns])
