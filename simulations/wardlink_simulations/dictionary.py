"""The data dictionary: what each site must supply for a study."""

import pandas as pd

from wardlink_common.study import Study
from wardlink_common.study.derived import COMORBIDITY_COUNT, COMORBIDITY_FLAGS
from wardlink_simulations.cohorts.from_study import status_values


def data_dictionary(study: Study) -> pd.DataFrame:
    """Columns that a site works out itself are not listed; those that they are made from are."""
    outcome = study.outcome
    uses = [
        (study.id, "patient id; never leaves the site"),
        (outcome.event, "outcome"),
        (outcome.start, "date of admission"),
        (outcome.time, f"time of the outcome, in {outcome.unit}"),
        (outcome.prediction_time, f"time of the prediction, in {outcome.unit}"),
        *((name, "feature") for name in study.features),
        *((name, "measured over time, in a long table") for name in study.series),
        *((source, f"makes {name}") for name, rule in study.derived.items() for source in rule.inputs),
        (study.comorbidities and study.comorbidities.codes, "ICD-10 codes"),
        *((name, "decides who is included") for name in study.include),
        *((name, f"{kind} for images or validation") for name, kind in study.extra_columns().items()),
    ]
    made = {
        *study.derived,
        *study.summaries(),
        *((*COMORBIDITY_FLAGS, COMORBIDITY_COUNT) if study.comorbidities else ()),
    }
    roles: dict[str, list[str]] = {}
    for name, role in uses:
        if isinstance(name, str) and name not in made:
            roles.setdefault(name, []).append(role)
    rows = [(name, "; ".join(own), *_unit_and_values(study, name)) for name, own in roles.items()]
    return pd.DataFrame(rows, columns=["column", "role", "unit", "values"])


def _unit_and_values(study: Study, name: str) -> tuple[str, str]:
    if name == study.outcome.event:
        return "", "; ".join(f"{value}: {meaning}" for value, meaning in status_values(study.outcome).items())
    if name in study.features and (levels := study.features[name].levels):
        return "", "; ".join(map(str, levels))
    measure = study.series.get(name) or study.measure(name)
    return measure.unit or "", "{:g} to {:g}".format(*measure.range) if measure.range else ""
