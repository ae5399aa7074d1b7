"""The study's [series] and [daily] tables: variables that are measured over time."""

from typing import Literal, Self

from pydantic import Field, model_validator

from wardlink_common.study.features import Measure
from wardlink_common.study.section import Section

Summary = Literal["first", "last", "second_last", "third_last", "mean", "lowest", "highest", "worst", "count"]


class Series(Measure):
    take: tuple[Summary, ...] | None = Field(default=None, min_length=1)
    worst: Literal["lowest", "highest"] | float | None = None
    """A number is the normal value, and the worst is the one furthest from it."""
    hours: tuple[float, float] | None = None
    """The window, in hours after admission. It always closes at the prediction time."""
    last_hours: float | None = Field(default=None, gt=0)
    features: bool = True
    """False for a variable that only feeds a score or a rule."""

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        if ("worst" in (self.take or ())) != (self.worst is not None):
            raise ValueError('take = ["worst"] and the key \'worst\' ("lowest", "highest" or a number) go together')
        if self.hours is not None and self.hours[0] > self.hours[1]:
            raise ValueError("'hours' must be [from, to], in that order")
        return self

    def summaries(self, daily: bool) -> tuple[Summary, ...]:
        return self.take or (("last", "second_last", "third_last") if daily else ("last",))


class Daily(Section):
    """A row for each day of a stay, labelled by whether the event follows soon."""

    hours: tuple[float, float] = (20, 84)
    labels: Literal["every-day", "paper"] = "every-day"

    @model_validator(mode="after")
    def _check_hours(self) -> Self:
        if not 0 <= self.hours[0] < self.hours[1]:
            raise ValueError("'hours' must be [from, to], in that order and not negative")
        return self
