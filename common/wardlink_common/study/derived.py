"""The study's [derived] and [comorbidities] tables: columns that are worked out from others."""

import operator
from datetime import date
from itertools import pairwise, starmap
from typing import Literal, Self

from pydantic import Field, model_validator

from wardlink_common.clinical.elixhauser import GROUPS
from wardlink_common.clinical.scores import SCORES
from wardlink_common.study.section import Section, suggestion

RULES = ("ratio", "difference", "sum", "any", "choose", "between", "bands", "periods", "score")


class Derivation(Section):
    ratio: tuple[str, str] | None = None
    difference: tuple[str, str] | None = None
    sum: tuple[str, ...] | None = Field(default=None, min_length=1)
    any: tuple[str, ...] | None = Field(default=None, min_length=1)
    choose: tuple[str, str, str] | None = None
    """A flag, the column to take where it is set, and the one to take where it is not."""
    between: tuple[str, str] | None = None
    bands: str | None = None
    periods: str | None = None
    at: tuple[float, ...] | tuple[date, ...] = ()
    """Where each band or period but the first begins."""
    names: tuple[str, ...] = ()
    score: Literal["sofa", "news", "curb65", "crb65", "scmi"] | None = None
    parts: dict[str, str] = Field(default_factory=dict)
    """The column for each part of a score that has another name."""
    without: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check_rule(self) -> Self:
        if len(self.rules) > 1:
            raise ValueError(f"give only one of '{self.rules[0]}' and '{self.rules[1]}'")
        if bool(self.at) != bool(self.bands or self.periods):
            raise ValueError("'bands' and 'periods' need 'at', the list of cut points, and nothing else takes it")
        if self.at and isinstance(self.at[0], date) != bool(self.periods):
            raise ValueError("'at' must hold numbers for 'bands', and dates such as 2021-03-01 for 'periods'")
        if not all(starmap(operator.lt, pairwise(self.at))):
            raise ValueError("'at' must be in rising order")
        if self.names and len(self.names) != len(self.at) + 1:
            raise ValueError("'names' must have one more entry than 'at'")
        known = SCORES[self.score].parts if self.score else ()
        for part in (*self.parts, *self.without):
            if part not in known:
                raise ValueError(f"'{part}' is not a part of this score.{suggestion(part, list(known))}")
        return self

    @property
    def rules(self) -> list[str]:
        return [rule for rule in RULES if getattr(self, rule) is not None]

    @property
    def score_columns(self) -> dict[str, str]:
        parts = SCORES[self.score].parts if self.score else ()
        return {part: self.parts.get(part, part) for part in parts if part not in self.without}

    @property
    def inputs(self) -> tuple[str, ...]:
        if self.score:
            return tuple(self.score_columns.values())
        given = getattr(self, self.rules[0])
        return (given,) if isinstance(given, str) else tuple(given)

    @property
    def levels(self) -> tuple[str, ...] | None:
        if self.names or not self.at:
            return self.names or None
        cuts = [str(cut).removesuffix(".0") for cut in self.at]
        inner = (f"{low} to under {high}" if self.bands else f"from {low}" for low, high in pairwise(cuts))
        return (f"{'under' if self.bands else 'before'} {cuts[0]}", *inner, f"from {cuts[-1]}")


COMORBIDITY_FLAGS = tuple(f"elixhauser_{group}" for group in GROUPS)
COMORBIDITY_COUNT = "elixhauser_count"


class Comorbidities(Section):
    codes: str
    """The column of ICD-10 codes."""
    features: Literal["all", "groups", "count", "none"] = "all"

    @property
    def feature_names(self) -> tuple[str, ...]:
        flags = COMORBIDITY_FLAGS if self.features in ("all", "groups") else ()
        return (*flags, COMORBIDITY_COUNT) if self.features in ("all", "count") else flags
