"""The adjusted model's table: an estimate for each term, or the reason why there is none."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from wardlink_common.adjusted.checks import proportional_hazards, standard_errors
from wardlink_common.adjusted.newton import MOST_STEPS, newton
from wardlink_common.adjusted.products import Pair, term_pairs, to_own_units, well_held
from wardlink_common.adjusted.terms import exact_preprocessing, near_copies, reference_levels
from wardlink_common.arrays import Integers
from wardlink_common.federation import Federation
from wardlink_common.losses import likelihood_of
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.adjusted import PatientCount, WithProducts
from wardlink_common.questions.base import Rows
from wardlink_common.questions.fitting import Information

MOST_TERMS = 200
SEPARATED = "separates the outcomes, so its coefficient is infinite"


@dataclass(frozen=True)
class Coefficient:
    term: str
    coef: float = np.nan
    se: float = np.nan
    note: str = ""
    """Why there is no estimate."""
    proportional_p: float = np.nan

    def row(self) -> dict[str, float | str]:
        margin = ndtri(0.975) * self.se
        with np.errstate(over="ignore"):
            ratio, low, high = np.exp([self.coef, self.coef - margin, self.coef + margin]).tolist()
        p = float(2 * ndtr(-abs(self.coef / self.se)))
        return {"term": self.term, "coef": self.coef, "se": self.se, "ratio": ratio, "low": low, "high": high, "p": p}


@dataclass(frozen=True)
class Adjusted:
    coefficients: list[Coefficient]
    log_likelihood: float = np.nan
    refusal: str = ""
    """Why no model was fitted."""
    proportional_p: float = np.nan


def too_wide(federation: Federation, rows: Rows, survey: Survey, terms: Integers, patients: float = np.inf) -> str:
    """Exact sums nearly as wide as the cohort is long would give patients away. Rows bound the number of patients."""
    fitted = np.setdiff1d(terms, [*survey.excluded, *reference_levels(survey)])
    count = len(fitted) + sum(len(term_pairs(survey, fitted, pair)) for pair in federation.study.report.interactions)
    patients = min(patients, sum(federation.sizes[site] for site in rows.sites))
    if count > min(MOST_TERMS, patients / min(federation.policy.min_patients, 5)):
        limit = f"at most one for 5 patients, and {MOST_TERMS}"
        return f"{count} terms are too many for this cohort ({limit}); name fewer in report.adjust_for"
    return ""


async def fit_adjusted(federation: Federation, rows: Rows, survey: Survey, terms: Integers) -> Adjusted:
    """`terms` indexes the study's terms to adjust for. Each appears in the result, with a note if it is left out."""
    if refusal := too_wide(federation, rows, survey, terms):
        return Adjusted([], refusal=refusal)
    notes = survey.excluded | dict.fromkeys(reference_levels(survey), "reference level")
    fitted, declared = np.setdiff1d(terms, list(notes)).astype(np.int64), federation.study.report.interactions
    (refusal, copies), held = await federation.both(
        federation.both(
            _too_few_patients(federation, rows, survey, terms), near_copies(federation, rows, survey, fitted)
        ),
        federation.gather(well_held(federation, rows, survey, features) for features in declared),
    )
    if refusal:
        return Adjusted([], refusal=refusal)
    notes |= dict.fromkeys(copies.tolist(), "the same as a combination of earlier terms for nearly all patients")
    fitted = np.setdiff1d(fitted, copies)
    products = [term_pairs(survey, fitted, pair) if kept else [] for pair, kept in zip(declared, held, strict=True)]

    found = await _estimate(federation, rows, survey, fitted, [pair for pairs in products for pair in pairs])
    if found.refusal:
        return found
    *estimates, intercept = found.coefficients
    table = [intercept] if federation.study.outcome.kind == "binary" else []
    for index in terms.tolist():
        if index not in notes:
            table.append(estimates[np.searchsorted(fitted, index)])
        elif survey.terms[index].role != "missing" or index not in survey.excluded:
            table.append(Coefficient(survey.terms[index].name, note=notes[index]))
    table += estimates[len(fitted) :]
    sparse = [":".join(features) for features, pairs in zip(declared, products, strict=True) if not pairs]
    table += [Coefficient(name, note="too few patients hold one of its combinations") for name in sparse]
    return Adjusted(table, found.log_likelihood, proportional_p=found.proportional_p)


async def _too_few_patients(federation: Federation, rows: Rows, survey: Survey, terms: Integers) -> str:
    """Exact sums over a few events would give those patients away."""
    fewest, study = federation.policy.min_patients, federation.study
    if fewest == 1:
        return ""
    events, others = await federation.total(PatientCount(rows=rows))
    if min(events, others if study.outcome.kind == "binary" else events) < fewest:
        return f"there are fewer than about {fewest} patients with the rarer outcome"
    return too_wide(federation, rows, survey, terms, events + others) if study.rows_per_patient > 1 else ""


async def _estimate(federation: Federation, rows: Rows, survey: Survey, terms: Integers, pairs: list[Pair]) -> Adjusted:
    """One coefficient for each term, then for each product, then for the intercept."""
    places = np.searchsorted(terms, pairs).reshape(-1, 2)
    preprocessing = exact_preprocessing(survey, terms).then(WithProducts(columns=len(terms), pairs=places))
    loss, start = likelihood_of(federation.study.outcome), np.zeros(preprocessing.width + 1)
    question = Information(rows=rows, loss=loss, preprocessing=preprocessing, coefficients=start)
    fit = await newton(federation, question)
    if fit is None:
        return Adjusted([], refusal=f"it did not converge in {MOST_STEPS} steps")
    to_units = to_own_units(survey, terms, places)
    errors, (trends, overall) = await federation.both(
        standard_errors(federation, question, fit, to_units), proportional_hazards(federation, question, fit)
    )
    values, infinite = to_units @ fit.values, (to_units != 0) @ fit.diverging
    infinite[-1] &= errors[-1] > 30
    names = [survey.terms[index].name for index in terms]
    names += [*(f"{names[a]}:{names[b]}" for a, b in places), "intercept"]

    def coefficient(place: int) -> Coefficient:
        if place not in fit.free:
            return Coefficient(names[place], note="a combination of earlier terms")
        if infinite[place]:
            return Coefficient(names[place], note=SEPARATED)
        return Coefficient(names[place], float(values[place]), float(errors[place]), "", float(trends[place]))

    return Adjusted(list(map(coefficient, range(len(names)))), -fit.loss, proportional_p=overall)
