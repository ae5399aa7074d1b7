"""One entry of the study's [features] table."""

import unicodedata
from typing import Self

from pydantic import model_validator

from wardlink_common.study.section import Section

Level = bool | int | float | str


def spelling(value: object) -> str:
    """One form for the ways of writing a label: 'Male ' and 'male' agree, and so do 1, '1' and '1.0'."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())
    try:
        number = float(text.replace("_", "!"))  # Python would read 1_0 as ten
    except ValueError:
        return text
    return text.removesuffix(".0") if number.is_integer() and abs(number) > 2**53 else f"{number:.15g}"


class Measure(Section):
    range: tuple[float, float] | None = None
    unit: str | None = None
    analyte: str | None = None
    """The substance, for converting between mass and moles, where the column's name does not say it."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.range is not None and self.range[0] >= self.range[1]:
            raise ValueError("'range' must be [low, high], with low below high")
        return self


class Feature(Measure):
    levels: tuple[Level, ...] | None = None

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        if self.levels is not None:
            if self.range is not None or self.unit is not None:
                raise ValueError("a feature with 'levels' takes no 'range' or 'unit'")
            if len({spelling(level) for level in self.levels}) < max(len(self.levels), 2):
                raise ValueError("'levels' must list at least two values, each once")
        return self
