"""Which terms the adjusted model takes: those named in advance, and those that screening or selection keeps."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from wardlink_common.adjusted.fit import fit_adjusted, too_wide
from wardlink_common.arrays import Integers
from wardlink_common.federation import Federation
from wardlink_common.imaging.screening import screen_images
from wardlink_common.learners.training import Training
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows


async def adjusted_results(federation: Federation, rows: Rows, survey: Survey) -> dict[str, Any]:
    """The features that the study names, or else its clinical ones and the image features that screening keeps."""
    named, screened = _named_terms(federation, survey), np.zeros(0, np.int64)
    if not federation.study.report.adjust_for and not too_wide(federation, rows, survey, named):
        screened = np.setdiff1d(await screen_images(federation, rows, survey, survey.usable), named)
        if too_wide(federation, rows, survey, np.union1d(named, screened)):
            screened = screened[:0]
    return await _results(federation, rows, survey, named, screened)


async def adjusted_after_selection(
    federation: Federation, rows: Rows, survey: Survey, folds: list[Training]
) -> dict[str, Any]:
    """For a study too wide for `adjusted_results`: the key `adjusted`, from the features that most folds selected."""
    study = federation.study
    wide = too_wide(federation, rows, survey, _named_terms(federation, survey))
    if not wide or study.report.adjust_for or study.learners.select is None:
        return {}
    kept = Counter(name for training in folds for name in training.columns.by_feature())
    named = _terms_of(survey, (name for pair in study.report.interactions for name in pair))
    selected = _terms_of(survey, (name for name, count in kept.items() if 2 * count > len(folds)))
    if not len(selected):
        return {}
    return {"adjusted": await _results(federation, rows, survey, named, np.setdiff1d(selected, named))}


def _terms_of(survey: Survey, features: Iterable[str]) -> Integers:
    wanted = set(features)
    return np.flatnonzero([term.feature in wanted for term in survey.terms])


def _named_terms(federation: Federation, survey: Survey) -> Integers:
    report = federation.study.report
    features = report.adjust_for or [term.feature for term in survey.terms if term.group == "clinical"]
    return _terms_of(survey, [*features, *(name for pair in report.interactions for name in pair)])


async def _results(
    federation: Federation, rows: Rows, survey: Survey, named: Integers, screened: Integers
) -> dict[str, Any]:
    """A screened term was chosen by looking at these same outcomes, so a p-value for it would be too small."""
    terms = np.union1d(named, screened)
    adjusted = await fit_adjusted(federation, rows, survey, terms)
    chosen = {survey.terms[index].name for index in screened}
    sds = {survey.terms[index].name: float(survey.sd[index]) for index in terms if not survey.is_flag[index]}
    return {
        "log_likelihood": adjusted.log_likelihood,
        "refusal": adjusted.refusal,
        "clustered": federation.study.rows_per_patient > 1,
        "proportional_p": adjusted.proportional_p,
        "coefficients": [
            row.row()
            | {"note": row.note, "proportional_p": row.proportional_p, "screened": row.term in chosen}
            | {"sd": None if row.note else sds.get(row.term)}
            | ({"p": None} if row.term in chosen else {})
            for row in adjusted.coefficients
        ],
    }
