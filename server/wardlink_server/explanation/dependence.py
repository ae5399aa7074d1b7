"""Partial dependence: the mean out-of-fold risk if every patient had one value of a feature."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.ensemble.training import Trained
from wardlink_common.federation import Federation
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows
from wardlink_common.questions.explanation import Imposed, ImposedRisk
from wardlink_server.explanation.importance import Sets

LEVELS = np.array([0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95])
MOST_FEATURES = 6
MOST_LEVELS = 12
SAMPLE = 3000
FEWEST_PATIENTS = 100
"""With fewer, the noise in a mean risk is above one percentage point."""


def _settings(survey: Survey, terms: list[int], grid: Floats | None) -> dict[float | str, Imposed]:
    """By the value's label. The feature counts as measured."""
    first = survey.terms[terms[0]]

    def impose(place: int, value: float) -> Imposed:
        return Imposed(columns=np.array(terms), values=value * np.eye(len(terms))[place])

    if first.role == "level":
        levels = [index for index in terms if survey.terms[index].role == "level" and index not in survey.excluded]
        labels = {survey.terms[index].name[len(first.feature) + 1 :]: index for index in levels[:MOST_LEVELS]}
        return {label: impose(terms.index(index), 1) for label, index in labels.items()}
    if terms[0] in survey.excluded:
        return {}
    if grid is None:
        return {"no": impose(0, 0), "yes": impose(0, 1)}
    return {value: impose(0, value) for value in grid[np.isfinite(grid)].tolist()}


async def partial_dependence(
    federation: Federation, rows: Rows, survey: Survey, trained: Trained, features: Sets, grids: Mapping[str, Floats]
) -> dict[str, Any]:
    """Of the first few features that take two values or more."""
    every = ((name, _settings(survey, terms, grids.get(name))) for name, terms in features.items())
    chosen = dict([(name, settings) for name, settings in every if len(settings) > 1][:MOST_FEATURES])
    size, rows_each = sum(federation.sizes[site] for site in rows.sites), federation.study.rows_per_patient
    if not chosen or size < FEWEST_PATIENTS * rows_each:
        return {}
    question = ImposedRisk(
        rows=rows,
        ensemble=trained.ensemble,
        curve=trained.curve,
        settings=tuple(setting for settings in chosen.values() for setting in settings.values()),
        share=min(SAMPLE * rows_each / size, 1.0),
    )
    sums = await federation.total(question)
    risks = iter(np.clip(sums[1:] / sums[0], 0, 1).round(4).tolist())
    return {name: {"values": list(own), "risks": [next(risks) for _ in own]} for name, own in chosen.items()}
