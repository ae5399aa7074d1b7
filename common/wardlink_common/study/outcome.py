"""The study's [outcome] table."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from wardlink_common.study.section import Section

Status = Literal["event", "event-free", "censored"]
PER_DAY = {
    "seconds": 86400,
    "minutes": 1440,
    "hours": 24,
    "days": 1,
    "weeks": 1 / 7,
    "months": 12 / 365.25,
    "years": 1 / 365.25,
}


class Outcome(Section):
    kind: Literal["survival", "binary"]
    event: str
    positive: bool | int | float | str | None = None
    time: str | None = None
    horizon: float | None = Field(default=None, gt=0)
    no_event: Literal["censored", "event-free"] | None = None
    status: dict[str, Status] | None = None
    unit: Literal["hours", "days", "weeks", "months", "years"] = "days"
    """Of `time`, `horizon` and `prediction_time`."""
    start: str | None = None
    """The column with the date of admission. With it, `time` may be a column of dates."""
    prediction_time: Annotated[float, Field(ge=0)] | str | None = None
    """After admission, or a column like `time`. Every window closes then, and follow-up starts."""

    @model_validator(mode="after")
    def _check_keys_of_kind(self) -> Self:
        given = [key for key in ("time", "horizon", "no_event", "status") if getattr(self, key) is not None]
        if self.kind == "binary":
            if self.prediction_time is not None and self.time is not None:
                given.remove("time")  # it tells who had left by then
            if given:
                raise ValueError(f"a binary outcome takes only 'event' and 'positive'; remove '{given[0]}'")
            return self
        for key in ("time", "horizon"):
            if key not in given:
                raise ValueError(f"a survival outcome needs '{key}'")
        if self.status is None and self.no_event is None:
            raise ValueError(
                'a survival outcome needs \'no_event\': "censored" if follow-up was lost, or "event-free" '
                "if such patients are known not to have the event by the horizon (discharged alive, say)"
            )
        if self.status is not None and (self.no_event is not None or self.positive is not None):
            raise ValueError("'status' replaces 'no_event' and 'positive'; remove them")
        if self.status is not None and "event" not in self.status.values():
            raise ValueError("'status' must map at least one value to \"event\"")
        return self

    @property
    def end(self) -> float:
        """The horizon. A binary outcome counts as one time step."""
        return self.horizon or 1.0

    def allows(self, status: Status) -> bool:
        return status == self.no_event or status in (self.status or {}).values()
