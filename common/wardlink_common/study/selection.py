"""The study's [include] and [filters] tables: which patients and features take part."""

from datetime import date
from typing import Self

from pydantic import Field, model_validator

from wardlink_common.study.features import Level
from wardlink_common.study.section import Section

BOUNDS = ("at_least", "above", "at_most", "below")


class Rule(Section):
    """A row must meet every key. One without a value meets only `none_of`."""

    at_least: float | date | None = None
    above: float | date | None = None
    at_most: float | date | None = None
    below: float | date | None = None
    one_of: tuple[Level, ...] | None = Field(default=None, min_length=1)
    none_of: tuple[Level, ...] | None = Field(default=None, min_length=1)
    recorded: bool = False

    @model_validator(mode="after")
    def _check_kinds(self) -> Self:
        if not (self.bounds or self.one_of or self.none_of or self.recorded):
            raise ValueError(f"a rule needs one of: {', '.join(type(self).model_fields)}")
        if len({isinstance(bound, date) for bound in self.bounds.values()}) > 1:
            raise ValueError("a rule's bounds must be all numbers or all dates")
        return self

    @property
    def bounds(self) -> dict[str, float | date]:
        return {key: getattr(self, key) for key in BOUNDS if getattr(self, key) is not None}

    @property
    def wording(self) -> str:
        words = [f"{key.replace('_', ' ')} {str(bound).removesuffix('.0')}" for key, bound in self.bounds.items()]
        for phrase, values in (("one of", self.one_of), ("other than", self.none_of)):
            words += [f"{phrase} {', '.join(map(str, values))}"] if values else []
        return " and ".join(words) or "recorded"


class Filters(Section):
    max_missing: float = Field(default=1, ge=0, le=1)
    """A feature that is missing in a larger share of the training patients enters no model."""
    min_flag_share: float = Field(default=0, ge=0, le=0.5)
    min_recorded: float = Field(default=0, ge=0, le=1)
    """A patient with a smaller share of the features recorded is left out."""
