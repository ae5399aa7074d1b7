"""The data dictionary: what each site must supply for a study."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import pandas as pd

from wardlink_common.clinical.scores import PART_UNITS
from wardlink_common.study import Study
from wardlink_common.study.derived import COMORBIDITY_COUNT, COMORBIDITY_FLAGS
from wardlink_common.study.series import Series
from wardlink_simulations.cohorts.from_study import status_values

NUMBER = "a number, or yes/no for a flag"
DATE = "a date, such as 2020-03-24 or 2020-03-24 14:30"


@dataclass(frozen=True)
class _Use:
    column: str
    role: str
    values: str = ""
    unit: str = ""


def data_dictionary(study: Study) -> pd.DataFrame:
    """Columns that a site works out itself are not listed; those that they are made from are."""
    comorbidities = (*COMORBIDITY_FLAGS, COMORBIDITY_COUNT) if study.comorbidities else ()
    made = {*study.derived, *study.summaries(), *comorbidities}
    uses: dict[str, list[_Use]] = {}
    for part in (_outcome_uses, _feature_uses, _image_uses, _selection_uses, _validation_uses):
        for use in part(study):
            if use.column not in made:
                uses.setdefault(use.column, []).append(use)
    return pd.DataFrame([_row(study, name, own) for name, own in uses.items()])


def _row(study: Study, name: str, uses: list[_Use]) -> dict[str, str]:
    measure = study.series.get(name) or study.measure(name)
    unit = measure.unit or next((use.unit for use in uses if use.unit), "")
    values = next((use.values for use in uses if use.values), "a number" if unit else NUMBER)
    return {
        "column": name,
        "role": "; ".join(dict.fromkeys(use.role for use in uses)),
        "unit": unit,
        "values": "{:g} to {:g}".format(*measure.range) if measure.range else values,
    }


def _listed(values: tuple[object, ...] | None) -> str:
    return "; ".join(map(str, values or ()))


def _outcome_uses(study: Study) -> Iterator[_Use]:
    outcome = study.outcome
    yield _Use(study.id, "patient id, which never leaves the site", "any text")
    yield _Use(outcome.event, "outcome", _listed(tuple(map(": ".join, status_values(outcome).items()))))
    if outcome.start:
        yield _Use(outcome.start, "date of admission", DATE)
    since = "the time since admission" + (", or a date" if outcome.start else "")
    if outcome.time:
        yield _Use(outcome.time, "when the event happened or follow-up ended", since, outcome.unit)
    if isinstance(outcome.prediction_time, str):
        yield _Use(outcome.prediction_time, "when the prediction is made", since, outcome.unit)


def _feature_uses(study: Study) -> Iterator[_Use]:
    for name, feature in study.features.items():
        yield _Use(name, "feature", _listed(feature.levels))
    for name, series in study.series.items():
        yield _Use(name, f"every measurement {_window(series)}, with its time, in a joined table")
    for name, rule in study.derived.items():
        # A score takes a column without a stated unit to be in the score's own.
        units = {column: PART_UNITS.get(part, "") for part, column in rule.score_columns.items()}
        for source in rule.inputs:
            yield _Use(source, f"makes {name}", DATE if rule.between or rule.periods else "", units.get(source, ""))
    if study.comorbidities:
        yield _Use(study.comorbidities.codes, "makes the comorbidities", "ICD-10 codes, several to a cell or one a row")


def _window(series: Series) -> str:
    return "{:g} to {:g} hours after admission".format(*series.hours) if series.hours else "since admission"


def _image_uses(study: Study) -> Iterator[_Use]:
    for scan in study.images.scans() if study.images else ():
        yield _Use(scan.name, "the scan, unless a manifest lists it", "the path of a file or a DICOM folder")
        if study.outcome.prediction_time is not None:
            yield _Use(f"{scan.name}_time", "when the scan was taken, unless it is DICOM", DATE)
        for mask, required in scan.masks().items():
            yield _Use(f"{scan.name}_{mask}", "a mask of the scan" + ("" if required else " (optional)"), "a path")


def _selection_uses(study: Study) -> Iterator[_Use]:
    for name, rule in study.include.items():
        dated = any(isinstance(bound, date) for bound in rule.bounds.values())
        values = DATE if dated else "" if rule.bounds else "any text"
        yield _Use(name, f"included if {rule.wording}", "" if name in study.features else values)
    if study.earliest_by:
        yield _Use(study.earliest_by, "puts a patient's rows in order", "a date or a number")


def _validation_uses(study: Study) -> Iterator[_Use]:
    validation = study.validation
    for name in validation.comparators:
        yield _Use(name, "an existing score to compare with", "a number")
    for name, groups in validation.subgroups.items():
        yield _Use(name, "divides the patients into subgroups", _listed(groups.levels))
    if validation.temporal:
        yield _Use(validation.temporal.date, "tells the training period from the test period", DATE)
    if validation.time_to_outcome:
        yield _Use(validation.time_to_outcome.column, "the time to the outcome, for the report", "a number")
