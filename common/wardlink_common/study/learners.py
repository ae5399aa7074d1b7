"""The study's [learners] table."""

from typing import Literal

from pydantic import Field

from wardlink_common.study.section import Section

WeightRule = Literal["default", "paper", "equal"]


class Learners(Section):
    use: tuple[str, ...] | None = Field(default=None, min_length=1)
    weights: WeightRule = "default"
