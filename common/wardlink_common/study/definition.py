"""The whole study file."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self

from pydantic import Field, model_validator

from wardlink_common.headings import heading
from wardlink_common.study.derived import COMORBIDITY_COUNT, COMORBIDITY_FLAGS, RULES, Comorbidities, Derivation
from wardlink_common.study.features import Feature, Measure
from wardlink_common.study.images import Images
from wardlink_common.study.learners import Learners
from wardlink_common.study.outcome import PER_DAY, Outcome
from wardlink_common.study.report import Report
from wardlink_common.study.section import ColumnKind, Section
from wardlink_common.study.segmentation import Segmenter
from wardlink_common.study.selection import Filters, Rule
from wardlink_common.study.series import Daily, Series, Summary
from wardlink_common.study.validation import Validation

NO_OUTCOME = Outcome.model_construct(kind="binary", event="")
"""That of a study that trains a segmenter."""


class Study(Section):
    name: str = Field(min_length=1)
    id: str
    rows_per_patient: int = Field(default=1, ge=1, le=100)
    """The most rows that one patient may have. Noise grows with it, since it must hide all of them."""
    earliest_by: str | None = None
    """With this column of numbers or dates, a patient's later rows are left out instead of being an error."""
    outcome: Outcome = NO_OUTCOME
    features: dict[str, Feature] = Field(default_factory=dict)
    """Those that [series] and [comorbidities] make are added to the ones listed."""
    inputs: dict[str, Measure] = Field(default_factory=dict)
    """Units and ranges of columns that are not features."""
    derived: dict[str, Derivation] = Field(default_factory=dict)
    comorbidities: Comorbidities | None = None
    series: dict[str, Series] = Field(default_factory=dict)
    daily: Daily | None = None
    include: dict[str, Rule] = Field(default_factory=dict)
    filters: Filters = Filters()
    images: Images | None = None
    segmenter: Segmenter | None = None
    learners: Learners = Learners()
    validation: Validation = Validation()
    report: Report = Report()

    @model_validator(mode="before")
    @classmethod
    def _start_daily_rows_after_a_day(cls, data: Any) -> Any:
        if not isinstance(data, Mapping) or not isinstance(outcome := data.get("outcome"), Mapping):
            return data
        if "prediction_time" in data:
            raise ValueError("'prediction_time' belongs under [outcome]")
        if data.get("daily") is None or outcome.get("prediction_time") is not None:
            return data
        return {**data, "outcome": {**outcome, "prediction_time": PER_DAY.get(str(outcome.get("unit")), 1)}}

    @model_validator(mode="after")
    def _complete_features(self) -> Self:
        for name, (variable, summary) in self.summaries().items():
            series, listed = self.series[variable], self.features.get(name, Feature())
            if name in self.inputs or listed.unit not in (None, series.unit):
                raise ValueError(f"the unit of '{name}' belongs under series.{variable}")
            if (series.features or name in self.features) and listed.levels is None:
                unit = None if summary == "count" else series.unit
                self.features[name] = Feature(range=listed.range, unit=unit, analyte=series.analyte)
        for name in self.comorbidities.feature_names if self.comorbidities else ():
            self.features.setdefault(name, Feature())
        for name, rule in self.derived.items():
            if not rule.rules:
                raise ValueError(f"derived.{name}: give one of: {', '.join(RULES)}")
            if rule.levels and name in self.features:
                self.features[name] = Feature(levels=rule.levels)
        return self

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if self.segmenter is not None:
            if (
                self.outcome.event
                or self.features
                or self.images
                or self.validation.temporal
                or self.validation.repeats
            ):
                raise ValueError(
                    "a study with [segmenter] trains a network only: "
                    "remove [outcome], [features], [images] and all of [validation] but 'external'"
                )
            return self
        if not self.outcome.event:
            raise ValueError("outcome: this key is required")
        if not self.features and not self.feature_groups():
            raise ValueError("features: list at least one")
        if self.images:
            self.images.check_in_study(self.features, timed=self.outcome.prediction_time is not None)
        self.report.check_features([*self.features, *(n for names in self.feature_groups().values() for n in names)])
        return self

    @model_validator(mode="after")
    def _check_timing(self) -> Self:
        if self.series and self.outcome.prediction_time is None:
            raise ValueError("[series] needs 'prediction_time' under [outcome], so that no later value is used")
        if self.daily is not None:
            if self.outcome.kind != "binary" or self.outcome.time is None:
                raise ValueError("[daily] needs a binary outcome with 'time', the time of death or discharge")
            if self.rows_per_patient == 1:
                raise ValueError("[daily] needs 'rows_per_patient', the most days that one patient may add")
        return self

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        made = [*self.summaries(), *((*COMORBIDITY_FLAGS, COMORBIDITY_COUNT) if self.comorbidities else ())]
        inputs = [name for rule in self.derived.values() for name in rule.inputs]
        for name in (*self.derived, *self.features, *inputs, *self.include, *self.extra_columns()):
            if name in self.series:
                raise ValueError(f"'{name}' is a series, so only its summaries, such as '{name}_last', can be used")
            if name in self.derived and name in made:
                raise ValueError(f"derived.{name}: the study already makes a column of this name")
        for name in self.inputs.keys() & self.features.keys():
            raise ValueError(f"'{name}' is a feature, so its unit and range belong under [features]")
        graph = {name: rule.inputs for name, rule in self.derived.items()}
        try:
            order = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            raise ValueError(f"derived.{error.args[1][0]} is worked out from itself") from error
        for role, column in (("id", self.id), ("event", self.outcome.event), ("time", self.outcome.time)):
            tainted = {heading(column or "")}  # as a table's columns are matched
            if tainted.intersection(map(heading, self.features)):
                raise ValueError(f"'{column}' is the study's {role} column, so it cannot be a feature too")
            for name in order:
                if tainted.intersection(map(heading, graph.get(name, ()))):
                    tainted.add(heading(name))
                    if name in self.features:
                        raise ValueError(f"'{name}' is worked out from the {role} column, so it cannot be a feature")
        return self

    def summaries(self) -> dict[str, tuple[str, Summary]]:
        """The columns that [series] makes: each one's variable, and what it takes of it."""
        return {
            f"{variable}_{summary}": (variable, summary)
            for variable, series in self.series.items()
            for summary in series.summaries(daily=self.daily is not None)
        }

    def measure(self, name: str) -> Measure:
        """What the study says of a column's unit and range."""
        stated = self.features.get(name) or self.inputs.get(name)
        if stated is not None:
            return stated
        variable, summary = self.summaries().get(name, ("", "count"))
        if summary == "count":
            return Measure()
        return Measure(unit=self.series[variable].unit, analyte=self.series[variable].analyte)

    def feature_groups(self) -> dict[str, tuple[str, ...]]:
        """The features that come from images, by group."""
        return self.images.feature_groups() if self.images else {}

    def extra_columns(self) -> dict[str, ColumnKind]:
        sections = [section for _, section in self if isinstance(section, Section)]
        return {name: kind for section in sections for name, kind in section.extra_columns().items()}

    def training_sites(self, sites: tuple[str, ...]) -> tuple[str, ...]:
        external = self.validation.external_sites(sites)
        return tuple(site for site in sites if site not in external)
