"""The study's [validation] table."""

import datetime
import hashlib
from collections.abc import Collection
from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, model_validator

from wardlink_common.study.features import Level, spelling
from wardlink_common.study.section import ColumnKind, Section

Share = Annotated[float, Field(gt=0, lt=1)]


class Subgroups(Section):
    """How one column divides the patients: by its levels, or at cuts of a number."""

    levels: tuple[Level, ...] | None = Field(default=None, min_length=1, max_length=12)
    cuts: tuple[float, ...] | None = Field(default=None, min_length=1, max_length=11)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.levels is None) == (self.cuts is None):
            raise ValueError("give either 'levels' (categories) or 'cuts' (where a number is divided)")
        if any(low >= high for low, high in pairwise(self.cuts or ())):
            raise ValueError("'cuts' must rise")
        if len({spelling(label) for label in self.labels}) < len(self.labels):
            raise ValueError("list each value once")
        return self

    @property
    def labels(self) -> tuple[str, ...]:
        if self.cuts is None:
            return tuple(str(level) for level in self.levels or ())
        between = (f"{low:g} to under {high:g}" for low, high in pairwise(self.cuts))
        return (f"under {self.cuts[0]:g}", *between, f"{self.cuts[-1]:g} or more")


class Temporal(Section):
    date: str
    test_from: datetime.date
    """Patients whose first date is this day or later are kept out of all training."""


class TimeToOutcome(Section):
    column: str
    cuts: tuple[float, ...] = Field(min_length=1, max_length=11)

    @property
    def windows(self) -> Subgroups:
        return Subgroups(cuts=tuple(sorted(set(self.cuts))))


class Validation(Section):
    cross_site: bool = True
    external: tuple[str, ...] = ()
    external_share: Share | None = None
    external_draw: int = 0
    """Another number draws other sites. It stands in the study so that each site can tell its own role."""
    temporal: Temporal | None = None
    repeats: int = Field(default=0, ge=0, le=20)
    """How often five-fold cross-validation of the whole procedure is repeated."""
    subgroups: dict[str, Subgroups] = Field(default_factory=dict, max_length=12)
    comparators: tuple[str, ...] = Field(default=(), max_length=12)
    thresholds: tuple[Share, ...] = Field(default=(), max_length=6)
    ppv: Share | None = None
    time_to_outcome: TimeToOutcome | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.external and self.external_share:
            raise ValueError("give 'external' or 'external_share', not both")
        self.extra_columns()
        return self

    def extra_columns(self) -> dict[str, ColumnKind]:
        uses: list[tuple[str, ColumnKind]] = [(name, "number") for name in self.comparators]
        uses += [(name, "number" if groups.cuts else "text") for name, groups in self.subgroups.items()]
        if self.temporal:
            uses.append((self.temporal.date, "date"))
        if self.time_to_outcome:
            uses.append((self.time_to_outcome.column, "number"))
        kinds = dict(uses)
        for name, kind in uses:
            if kinds[name] != kind:
                raise ValueError(f"'{name}' is used both as a {kind} column and as a {kinds[name]} column")
        return kinds

    def external_sites(self, sites: tuple[str, ...]) -> tuple[str, ...]:
        """A share is drawn by a hash of the names, and leaves at least one site on each side."""
        chosen = self.external
        if self.external_share:
            drawn = sorted(sites, key=lambda site: hashlib.sha256(f"{self.external_draw} {site}".encode()).digest())
            chosen = tuple(drawn[: max(1, min(round(self.external_share * len(sites)), len(sites) - 1))])
        return tuple(site for site in sites if site in chosen)

    def for_new_sites(self, features: Collection[str]) -> "Validation":
        """What still applies to a saved model, at a site that has only its features and outcome."""
        subgroups = {name: groups for name, groups in self.subgroups.items() if name in features}
        return Validation(subgroups=subgroups, thresholds=self.thresholds)
