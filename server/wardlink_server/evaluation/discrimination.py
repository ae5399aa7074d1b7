"""C or AUC within sites, averaged by events, and paired differences between models."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.federation import Federation
from wardlink_common.questions.base import Rows
from wardlink_common.questions.testing import Discrimination, PooledDiscrimination, Trial
from wardlink_common.study import Study
from wardlink_server.evaluation.estimates import Estimate, weighted_mean

FEWEST_POOLED_EVENTS = 10
"""In standard deviations of the noise."""


@dataclass(frozen=True)
class Ranked:
    """One site's own result; or, if not `exact`, a perturbed one for several sites or for part of their patients."""

    sites: tuple[str, ...]
    exact: bool
    events: float
    concordance: list[Estimate]
    differences: list[Estimate]
    """The last model's concordance less each model's."""


@dataclass(frozen=True)
class Comparison:
    model: Estimate
    rival: Estimate
    difference: Estimate

    @classmethod
    def of(cls, ranked: Ranked) -> "Comparison":
        return cls(ranked.concordance[-1], ranked.concordance[0], ranked.differences[0])

    def row(self) -> dict[str, Any]:
        return {"model": self.model.row(), "rival": self.rival.row(), "difference": self.difference.tested_row()}


def primary_measure(study: Study) -> str:
    return "c_index" if study.outcome.kind == "survival" else "auc"


def overall(results: list[Ranked]) -> Ranked | None:
    """The event-weighted mean."""
    if not results:
        return None
    events = [result.events for result in results]

    def means(by_result: list[list[Estimate]]) -> list[Estimate]:
        return [weighted_mean(estimates, events) for estimates in zip(*by_result, strict=True)]

    return Ranked(
        tuple(site for result in results for site in result.sites),
        all(result.exact for result in results),
        sum(events),
        means([result.concordance for result in results]),
        means([result.differences for result in results]),
    )


async def compare_models(federation: Federation, rows: Rows, trial: Trial, rival: Trial | str) -> Comparison | None:
    """The trial's ensemble against a rival's, or against a comparator column, on the patients who have both."""
    found = overall(await rank_patients(federation, rows, trial, rival))
    return Comparison.of(found) if found else None


async def rank_patients(
    federation: Federation, rows: Rows, trial: Trial, rival: Trial | str | None = None
) -> list[Ranked]:
    """Each site's own result, then one for all the sites that gave none. What is not estimable is absent."""
    against: dict[str, Any] = {"comparator" if isinstance(rival, str) else "rival": rival}
    own = [] if rows.narrowed else await own_results(federation, Discrimination(rows=rows, trial=trial, **against))
    answered = {result.sites[0] for result in own}
    rest = tuple(site for site in rows.sites if site not in answered)
    # A lone site that withheld its result has too few events for a perturbed one, unless gaps were its reason.
    if len(rest) > (0 if rows.narrowed or isinstance(rival, str) else 1):
        question = PooledDiscrimination(rows=rows.replace(sites=rest), trial=trial, **against)
        if pooled := await pooled_result(federation, question):
            return [*own, pooled]
    return own


async def own_results(federation: Federation, question: Discrimination) -> list[Ranked]:
    results = []
    for site, answer in (await federation.each(question)).items():
        if answer[0]:
            values, errors, paired_errors = answer[1:].reshape(3, -1)
            results.append(_ranked((site,), True, answer[0], values, errors**2, paired_errors**2))
    return results


async def pooled_result(federation: Federation, question: PooledDiscrimination) -> Ranked | None:
    sums, noise = await federation.total(question), federation.study.rows_per_patient
    by_model = sums[2:].reshape(4, -1)
    if question.models == 2 and not (question.rival or question.comparator):
        by_model[:] = by_model.mean(axis=1, keepdims=True)  # a lone learner is the ensemble; only noise parts them
    (weight, shares), (excess, products, squares, paired_squares) = sums[:2], by_model
    if weight < FEWEST_POOLED_EVENTS * noise:
        return None
    somers = np.clip(excess / weight, -1, 1)  # 2C - 1
    gap = somers - somers[-1]
    scatter = squares - 2 * somers * products + somers**2 * shares
    paired_scatter = paired_squares - 2 * gap * (products - products[-1]) + gap**2 * shares
    # The noise adds variance of its own, and must not make a scatter look smaller than is plausible.
    scatter = np.maximum(scatter, np.minimum(weight * (1 - somers**2) / 4, 4 * noise)) + noise**2 * (1 + somers**2)
    paired_scatter = np.maximum(paired_scatter, noise) + noise**2 * (2 + gap**2)
    variances = np.array([scatter, paired_scatter]) / (2 * weight) ** 2
    return _ranked(question.rows.sites, False, weight, (1 + somers) / 2, *variances)


def _ranked(
    sites: tuple[str, ...], exact: bool, events: float, values: Floats, variances: Floats, paired: Floats
) -> Ranked:
    concordance = [Estimate(*pair, "share") for pair in zip(values.tolist(), variances.tolist(), strict=True)]
    differences = [Estimate(*pair) for pair in zip((values[-1] - values).tolist(), paired.tolist(), strict=True)]
    return Ranked(sites, exact, float(events), concordance, differences)
