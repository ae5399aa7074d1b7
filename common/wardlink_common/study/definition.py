"""The whole study file."""

from typing import Self

from pydantic import Field, model_validator

from wardlink_common.study.features import Feature
from wardlink_common.study.learners import Learners
from wardlink_common.study.outcome import Outcome
from wardlink_common.study.section import ColumnKind, Section
from wardlink_common.study.validation import Validation


class Study(Section):
    name: str = Field(min_length=1)
    id: str
    rows_per_patient: int = Field(default=1, ge=1, le=100)
    """The most rows that one patient may have. Noise grows with it, since it must hide all of them."""
    outcome: Outcome
    features: dict[str, Feature] = Field(min_length=1)
    learners: Learners = Learners()
    validation: Validation = Validation()

    @model_validator(mode="after")
    def _keep_outcome_out_of_features(self) -> Self:
        for role, column in (("id", self.id), ("event", self.outcome.event), ("time", self.outcome.time)):
            if column in self.features:
                raise ValueError(f"'{column}' is the study's {role} column, so it cannot be a feature too")
        return self

    def extra_columns(self) -> dict[str, ColumnKind]:
        sections = [section for _, section in self if isinstance(section, Section)]
        return {name: kind for section in sections for name, kind in section.extra_columns().items()}

    def training_sites(self, sites: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(site for site in sites if site not in self.validation.external)
