"""Table 1: overall, and by outcome, site, data set and declared subgroup. It also holds missingness and site shift."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.federation import Federation
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows
from wardlink_common.questions.columns import Census
from wardlink_common.questions.description import Profile, ProfileWindow
from wardlink_common.small_cells import SmallCells
from wardlink_common.subgroups import declared_subgroups
from wardlink_server.description.quantiles import find_quantiles
from wardlink_server.description.significance import two_digits
from wardlink_server.description.variables import Categories, Number, Sums, Variable, table_variables

QUARTILES = np.array([0.25, 0.5, 0.75])


async def table_one(federation: Federation, rows: Rows, survey: Survey) -> dict[str, Any]:
    study, cells = federation.study, SmallCells(federation.policy.min_patients)
    variables, window = table_variables(survey)

    async def compare(groups: Mapping[str, Rows], had_event: tuple[bool, ...] = ()) -> dict[str, Any]:
        questions = [
            Profile(rows=part, window=window, had_event=had_event[place] if had_event else None)
            for place, part in enumerate(groups.values())
        ]
        sums = Sums.stack(await federation.gather(map(federation.total, questions)))
        return _comparison(list(groups), sums, variables, cells)

    external = study.validation.external_sites(federation.sites)
    data_sets = {"training": rows} | ({"external sites": Rows(sites=external)} if external else {})
    data_sets |= {"later period": rows.replace(period="test")} if study.validation.temporal else {}
    subgroups = {
        column: {label: rows.replace(subgroup=(column, label)) for label in groups.labels}
        for column, groups in declared_subgroups(study).items()
    }
    overall, by_set, by_outcome, by_site, *by_subgroup = await federation.gather(
        [
            _exact_overall(federation, rows, survey, variables, window),
            compare(data_sets),
            compare({"no event": rows, "event": rows}, had_event=(False, True)),
            compare({site: Rows(sites=(site,)) for site in federation.sites}),
            *map(compare, subgroups.values()),
        ]
    )
    perturbed = by_set["groups"]["training"]
    overall["patients"] = overall["patients"] or perturbed["patients"]
    for name, exact in overall["features"].items():
        rough = {key: value for key, value in perturbed["features"].get(name, {}).items() if key != "shift"}
        overall["features"][name] = rough | exact
    return {
        "overall": overall,
        "by_outcome": by_outcome,
        "by_site": by_site,
        "by_subgroup": dict(zip(subgroups, by_subgroup, strict=True)),
        "features_left_out": len({term.feature for term in survey.terms}) - len(variables),
    } | ({"by_data_set": by_set} if len(data_sets) > 1 else {})


def _comparison(labels: list[str], sums: Sums, variables: list[Variable], cells: SmallCells) -> dict[str, Any]:
    summaries = {variable.name: variable.summaries(sums, cells) for variable in variables}
    sizes = [cells.shown(count) for count in sums.patients]
    return {
        "groups": {
            label: {"patients": size, "features": {name: found[place] for name, found in summaries.items() if size}}
            for place, (label, size) in enumerate(zip(labels, sizes, strict=True))
        },
        "p": {variable.name: two_digits(variable.test(sums, cells)) for variable in variables},
    }


async def _exact_overall(
    federation: Federation, rows: Rows, survey: Survey, variables: list[Variable], window: ProfileWindow
) -> dict[str, Any]:
    """What the survey knows exactly, where it counts patients and no cell is small; and the quartiles."""
    numbers = {one.name: int(window.columns[one.places.start]) for one in variables if isinstance(one, Number)}
    census, quartiles = await federation.both(
        federation.total(Census(rows=rows, terms=len(survey.terms))),
        find_quantiles(federation, rows, survey, np.array(list(numbers.values()), np.int64), QUARTILES),
    )
    features: dict[str, dict[str, Any]] = {variable.name: {} for variable in variables}
    for name, found in zip(numbers, quartiles.tolist(), strict=True):
        features[name]["quartiles"] = found
    if federation.study.rows_per_patient > 1:
        return {"patients": None, "features": features}

    def none_is_small(counts: Floats) -> bool:
        return not ((counts > 0) & (counts < federation.policy.min_patients)).any()

    patients = sum(federation.sizes[site] for site in rows.sites)
    measured, ones = census[:1, window.columns], census[1:2, window.columns]
    for variable in variables:
        known, found = measured[0, variable.places.start], features[variable.name]
        counts = variable.table(measured, ones)[0] if isinstance(variable, Categories) else np.array([known])
        if none_is_small(np.array([known, patients - known])):
            found["missing"] = int(patients - known)
            if isinstance(variable, Categories) and none_is_small(counts):
                found["counts"] = dict(zip(variable.levels, map(int, counts), strict=False))
        if variable.name in numbers:
            column = numbers[variable.name]
            found |= {
                "mean": float(survey.mean[column]),
                "sd": float(survey.sd[column] * np.sqrt(1 + 1 / max(known - 1, 1))),
            }
    return {"patients": patients, "features": features}
