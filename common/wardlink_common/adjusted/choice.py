"""Which terms the adjusted model takes: those named in advance, and those that screening keeps."""

from typing import Any

import numpy as np

from wardlink_common.adjusted.fit import fit_adjusted, too_wide
from wardlink_common.arrays import Integers
from wardlink_common.ensemble.members import prepare_training
from wardlink_common.federation import Federation
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows


async def adjusted_results(federation: Federation, rows: Rows, survey: Survey) -> dict[str, Any]:
    """A screened term was chosen by looking at these same outcomes, so a p-value for it would be too small."""
    terms, screened = await _choose_terms(federation, rows, survey)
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


async def _choose_terms(federation: Federation, rows: Rows, survey: Survey) -> tuple[Integers, Integers]:
    """All the model's terms, and the screened ones among them."""
    report = federation.study.report

    def terms_of(features: set[str]) -> Integers:
        return np.flatnonzero([term.feature in features for term in survey.terms])

    paired = {name for pair in report.interactions for name in pair}
    clinical = {term.feature for term in survey.terms if term.group == "clinical"}
    named = terms_of(paired | set(report.adjust_for or clinical))
    base = terms_of(paired) if too_wide(federation, rows, survey, named) else named
    if report.adjust_for or not len(np.setdiff1d(survey.usable, base)):
        return named, named[:0]
    training = await prepare_training(federation, rows, survey, survey.usable)
    screened = np.setdiff1d(terms_of({term.feature for term in training.columns.terms}), base)
    terms = np.union1d(base, screened)
    return (named, named[:0]) if too_wide(federation, rows, survey, terms) else (terms, screened)
