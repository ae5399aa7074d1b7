"""Which terms may enter the adjusted model, whose sums are exact."""

import numpy as np

from wardlink_common.arrays import Floats, Integers
from wardlink_common.federation import Federation
from wardlink_common.preprocessing.fold import fill_values
from wardlink_common.preprocessing.steps import Bound, Impute, Preprocessing, Select, Standardise, Step
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows
from wardlink_common.questions.columns import FlagOverlap


def reference_levels(survey: Survey) -> list[int]:
    """Each feature's first usable level. Levels too rare to use join it."""
    first: dict[str, int] = {}
    for index in survey.usable.tolist():
        if survey.terms[index].role == "level":
            first.setdefault(survey.terms[index].feature, index)
    return list(first.values())


def _imputed(survey: Survey, terms: Integers) -> tuple[Step, ...]:
    return Select(columns=terms), Impute(fill=fill_values(survey.terms, survey.mean, survey.is_flag)[terms])


def exact_preprocessing(survey: Survey, terms: Integers) -> Preprocessing:
    scaling = Standardise(centre=survey.mean[terms], scale=survey.sd[terms], limit=np.inf)
    return Preprocessing(steps=(*_imputed(survey, terms), Bound(magnitude=survey.bound[terms]), scaling))


def independent_columns(gram: Floats, least: Floats) -> Integers:
    """In order, the columns whose sum of squares is above `least` once those kept before are regressed out."""
    residual, kept = gram.copy(), []
    for column in range(len(gram)):
        if residual[column, column] > least[column]:
            kept.append(column)
            residual -= np.outer(residual[column], residual[column]) / residual[column, column]
    return np.array(kept, np.int64)


async def near_copies(federation: Federation, rows: Rows, survey: Survey, terms: Integers) -> Integers:
    """Flags that earlier flags give away for all but a few patients, whose rows an exact sum would expose."""
    flags = terms[survey.is_flag[terms]]
    if federation.policy.min_patients == 1 or len(flags) < 2:
        return flags[:0]
    overlap = np.zeros((len(flags) + 1,) * 2)
    question = FlagOverlap(rows=rows, preprocessing=Preprocessing(steps=_imputed(survey, flags)))
    overlap[np.triu_indices(len(overlap))] = await federation.total(question)
    overlap += np.triu(overlap, 1).T
    kept = independent_columns(overlap, np.full(len(overlap), 0.75 * federation.policy.min_patients))
    return np.delete(flags, kept[kept > 0] - 1)  # the first row and column are the constant's
