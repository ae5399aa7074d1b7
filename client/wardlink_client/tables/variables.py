"""Any column that a study names, as it was known at each row's prediction time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from wardlink_client.tables.columns import SiteColumns, within_range
from wardlink_client.tables.comorbidities import first_coded
from wardlink_client.tables.dates import SECONDS, read_alike
from wardlink_client.tables.derived import derive
from wardlink_client.tables.labels import read_levels
from wardlink_client.tables.numbers import read_numbers
from wardlink_client.tables.series import Timeline, Windows
from wardlink_client.tables.table import Column
from wardlink_client.tables.units import UREA_NITROGEN, convert, find_analyte
from wardlink_common.arrays import Floats, Integers
from wardlink_common.study.derived import COMORBIDITY_COUNT, COMORBIDITY_FLAGS
from wardlink_common.study.features import Level
from wardlink_common.study.series import Summary


@dataclass(frozen=True)
class Variables:
    site: SiteColumns
    index: Integers
    """Each row's position in the main table, in rising order."""
    prediction_time: Floats
    """In days after admission."""

    def __len__(self) -> int:
        return len(self.index)

    def numbers(self, name: str, unit: str | None = None, advice: str = "") -> Floats:
        """In `unit`, if one is given. A column for which the study states no unit is taken to be in it."""
        study = self.site.study
        measure = study.measure(name)
        if self._is_made(name):
            made = self._make(name)
            values = within_range(read_numbers(made), measure, made)
        else:
            stated = measure if measure.unit or not unit else measure.model_copy(update={"unit": unit})
            stays, stay = self._stays
            values = self.site.numbers(name, stated, stays, advice)[stay]
        if unit is None or measure.unit is None:
            return values
        analyte = find_analyte(measure.analyte, name)
        wanted = "urea" if analyte in UREA_NITROGEN else analyte
        return convert(values, measure.unit, unit, (analyte, wanted), f"The study's '{name}'")

    def dates(self, names: Sequence[str]) -> Floats:
        return np.array(read_alike([self.site.column(name) for name in names]))[:, self.index]

    def column(self, name: str) -> Column:
        return self._make(name) if self._is_made(name) else self.site.column(name).take(self.index)

    def levels(self, name: str, levels: tuple[Level, ...]) -> Integers:
        return read_levels(self.column(name), levels)

    def has(self, name: str) -> bool:
        if name in self.site.study.derived:
            return all(map(self.has, self.site.study.derived[name].inputs))
        return self._is_made(name) or self.site.has(name)

    @cached_property
    def _stays(self) -> tuple[Integers, Integers]:
        """The main table's rows that are in use, and each row's position among them."""
        return np.unique(self.index, return_inverse=True)

    @cached_property
    def _summaries(self) -> dict[str, tuple[str, Summary]]:
        return self.site.study.summaries()

    @cached_property
    def _seconds(self) -> Floats:
        return np.round(self.prediction_time * SECONDS, 3)

    @cached_property
    def _windows(self) -> dict[str, Windows]:
        """Of the last variable only: its summaries are asked for together."""
        return {}

    def _is_made(self, name: str) -> bool:
        study = self.site.study
        is_comorbidity = study.comorbidities is not None and (name in COMORBIDITY_FLAGS or name == COMORBIDITY_COUNT)
        return name in study.derived or name in self._summaries or is_comorbidity

    def _make(self, name: str) -> Column:
        study = self.site.study
        blank = replace(self._blank, name=name, variable=name)
        if name in study.derived:
            return derive(study.derived[name], self, blank, study)
        if name in self._summaries:
            variable, summary = self._summaries[name]
            return blank.holding(self._window(variable).summarise(summary, study.series[variable].worst))
        held = self._comorbidities
        return blank.holding(held.sum(axis=0) if name == COMORBIDITY_COUNT else held[COMORBIDITY_FLAGS.index(name)])

    @cached_property
    def _blank(self) -> Column:
        return self.site.blank("").take(self.index)

    @cached_property
    def _comorbidities(self) -> Floats:
        section = self.site.study.comorbidities
        codes = section.codes if section else ""
        first = self.site.keep(codes, lambda: first_coded(self.site, codes))[:, self.index]
        self.site.notes.count(
            f"{codes}: a group first coded after the prediction time, not used", np.sum(first > self._seconds)
        )
        return np.where(self.site.entry(codes).absent, np.nan, first <= self._seconds)

    def _window(self, variable: str) -> Windows:
        if variable not in self._windows:
            timeline = self.site.keep(variable, lambda: self._timeline(variable))
            self._windows.clear()
            self._windows[variable] = timeline.windows(self.site.study.series[variable], self.index, self._seconds)
            self.site.notes.count(
                f"{variable}: measured outside every window, not used", self._windows[variable].unused
            )
        return self._windows[variable]

    def _timeline(self, variable: str) -> Timeline:
        site, parts = self.site, []
        for entries in site.entries(variable):
            values = site.values(variable, site.study.series[variable], entries.column, entries.units)
            seconds = np.zeros(len(values)) if entries.seconds is None else entries.seconds
            entries.column.note(~np.isnan(values) & np.isnan(seconds), "a value without a time, not used")
            kept = ~np.isnan(values) & ~np.isnan(seconds)
            parts.append((entries.owner[kept], seconds[kept], values[kept]))
        owner, seconds, values = map(np.concatenate, zip(*parts, strict=True))
        timeline = Timeline.of(owner, seconds, values)
        site.notes.count(
            f"{variable}: an exact copy of another measurement, counted once", len(values) - len(timeline.values)
        )
        return timeline

    def last_measured(self) -> Floats:
        """In days after admission; zero for a row without measurements."""
        timelines = [self.site.keep(name, partial(self._timeline, name)) for name in self.site.study.series]
        seconds = [timeline.last_seconds(self.index) for timeline in timelines]
        return np.asarray(np.max([np.zeros(len(self)), *seconds], axis=0) / SECONDS)
