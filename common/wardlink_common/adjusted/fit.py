"""Newton's method on exact sums: the same estimates as a pooled logistic or site-stratified Cox model."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from wardlink_common.adjusted.terms import (
    exact_preprocessing,
    independent_columns,
    near_copies,
    reference_levels,
)
from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.federation import Federation
from wardlink_common.losses import likelihood_of
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows
from wardlink_common.questions.cohort import EventCount
from wardlink_common.questions.fitting import Information

MOST_TERMS = 200
MOST_STEPS = 40
SEPARATED = "separates the outcomes, so its coefficient is infinite"


@dataclass(frozen=True)
class Coefficient:
    term: str
    coef: float = np.nan
    se: float = np.nan
    note: str = ""
    """Why there is no estimate."""

    def row(self) -> dict[str, float | str]:
        margin = ndtri(0.975) * self.se
        with np.errstate(over="ignore"):
            ratio, low, high = np.exp([self.coef, self.coef - margin, self.coef + margin]).tolist()
        p = float(2 * ndtr(-abs(self.coef / self.se)))
        return {
            "term": self.term,
            "coef": self.coef,
            "se": self.se,
            "ratio": ratio,
            "low": low,
            "high": high,
            "p": p,
        }


@dataclass(frozen=True)
class Adjusted:
    coefficients: list[Coefficient]
    log_likelihood: float = np.nan
    refusal: str = ""
    """Why no model was fitted."""


@dataclass(frozen=True)
class _Estimate:
    """Over the standardised terms and then the intercept. A parameter outside `free` is fixed at zero."""

    loss: float
    values: Floats
    covariance: Floats
    free: Integers
    diverging: Flags


async def fit_adjusted(federation: Federation, rows: Rows, survey: Survey, terms: Integers) -> Adjusted:
    """`terms` indexes the study's terms to adjust for. Each appears in the result, with a note if it is left out."""
    notes = survey.excluded | dict.fromkeys(reference_levels(survey), "reference level")
    fitted = np.setdiff1d(terms, list(notes)).astype(np.int64)
    refusal = await _refusal(federation, rows, len(fitted))
    if refusal:
        return Adjusted([], refusal=refusal)
    copies = await near_copies(federation, rows, survey, fitted)
    notes |= dict.fromkeys(copies.tolist(), "the same as a combination of earlier terms for nearly all patients")
    fitted = np.setdiff1d(fitted, copies)

    loss = likelihood_of(federation.study.outcome)
    start = np.zeros(len(fitted) + 1)
    question = Information(rows=rows, loss=loss, preprocessing=exact_preprocessing(survey, fitted), coefficients=start)
    estimate = await _newton(federation, question)
    if estimate is None:
        return Adjusted([], refusal=f"it did not converge in {MOST_STEPS} steps")

    to_units = np.diag(np.append(1 / survey.sd[fitted], 1))
    to_units[-1, :-1] = -survey.mean[fitted] / survey.sd[fitted]
    values, errors = to_units @ estimate.values, np.sqrt(np.diag(to_units @ estimate.covariance @ to_units.T))

    def coefficient(name: str, position: int) -> Coefficient:
        if position not in estimate.free:
            return Coefficient(name, note="a combination of earlier terms")
        if estimate.diverging[position]:
            return Coefficient(name, note=SEPARATED)
        return Coefficient(name, float(values[position]), float(errors[position]))

    table = []
    if loss == "logistic":
        infinite = estimate.diverging.any() and errors[-1] > 30
        table.append(
            Coefficient("intercept", note=SEPARATED) if infinite else Coefficient("intercept", values[-1], errors[-1])
        )
    for index in terms.tolist():
        term = survey.terms[index]
        if index not in notes:
            table.append(coefficient(term.name, int(np.searchsorted(fitted, index))))
        elif term.role != "missing" or index not in survey.excluded:
            table.append(Coefficient(term.name, note=notes[index]))
    return Adjusted(table, -estimate.loss)


async def _refusal(federation: Federation, rows: Rows, terms: int) -> str:
    """Exact sums over few events, or nearly as wide as the cohort is long, would give patients away."""
    fewest = federation.policy.min_patients
    patients = sum(federation.sizes[site] for site in rows.sites)
    if terms > min(MOST_TERMS, patients / min(fewest, 5)):
        return f"{terms} terms are too many for {patients} patients (at most one for 5 patients, and {MOST_TERMS})"
    if fewest > 1:
        _, events = await federation.total(EventCount(rows=rows))
        if min(events, patients - events if federation.study.outcome.kind == "binary" else events) < fewest:
            return f"there are fewer than about {fewest} patients with the rarer outcome"
    return ""


async def _newton(federation: Federation, question: Information) -> _Estimate | None:
    size = len(question.coefficients)

    async def evaluate(values: Floats) -> tuple[float, Floats, Floats]:
        sums = await federation.total(question.replace(coefficients=values))
        return sums[0], sums[1 : size + 1], sums[size + 1 :].reshape(size, size)

    values = np.zeros(size)
    loss, gradient, information = await evaluate(values)
    order = np.roll(np.arange(size), 1) if question.loss == "logistic" else np.arange(size - 1)
    least = 1e-8 * np.diag(information)[order] + 1e-7
    free = order[independent_columns(information[np.ix_(order, order)], least)]
    block, covariance, length = np.ix_(free, free), np.zeros((size, size)), 1.0
    for _ in range(MOST_STEPS):
        # The floor is the sums' own precision; it matters only along a direction that separates.
        curvatures, axes = np.linalg.eigh(information[block])
        covariance[block] = (axes / np.maximum(curvatures, 1e-9)) @ axes.T
        step = -covariance @ gradient
        gain = -step @ gradient
        # Under separation the likelihood levels off while the steps stay long.
        diverging = np.abs(step) > 0.02
        if gain < 1e-15 or np.abs(step).max() < 1e-8 or (gain < 1e-6 and diverging.any()):
            return _Estimate(loss, values + step * ~diverging, covariance, free, diverging)
        trial = await evaluate(values + length * step)
        if trial[0] <= loss + 1e-7:
            values, (loss, gradient, information), length = values + length * step, trial, 1.0
        else:
            length /= 4
    return None
