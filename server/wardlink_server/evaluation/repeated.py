"""Repeated cross-validation of the whole procedure: preprocessing, tuning and weights are fitted again each time."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.ensemble.training import train_ensemble
from wardlink_common.federation import Federation
from wardlink_common.policy import FOLDS
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Question, Rows
from wardlink_common.questions.testing import Contender, Trial
from wardlink_server.evaluation.discrimination import rank_patients

SPLITS_AT_ONCE = 10
"""They share their rounds, and their memory."""


@dataclass(frozen=True)
class _Split(Federation):
    """The same sites, each without the patients that one split tests on."""

    split: int

    async def total(self, question: Question) -> Floats:
        return await super().total(question.replace(rows=_in_split(question.rows, self.split)))


@cache
def _in_split(rows: Rows, split: int) -> Rows:
    return rows.replace(split=split)


async def repeat_cross_validation(
    federation: Federation, sites: tuple[str, ...], survey: Survey
) -> dict[str, Any] | None:
    """The median and quartiles, over the splits, of each model's C or AUC on the fifth that it did not see."""
    # A site's blocks are secret, so these are the expected sizes. A site with one block is never tested.
    sizes = {
        site: size if size < 2 * federation.policy.min_patients else round(size * (1 - 1 / FOLDS))
        for site, size in federation.sizes.items()
    }

    async def test(split: int) -> dict[str, float]:
        part = _Split(federation.study, sizes, federation.policy, federation.seed + 1 + split, split)
        contender = Contender(ensemble=(await train_ensemble(part, sites, survey, survey.usable)).ensemble)
        found = await rank_patients(
            federation, Rows(sites=sites, split=split, period="test"), Trial.of(sites, contender)
        )
        return {name: c.value for result in found for name, c in zip(contender.names, result.concordance, strict=True)}

    splits, results = range(federation.study.validation.repeats * FOLDS), []
    for start in splits[::SPLITS_AT_ONCE]:
        results += [found for found in await federation.gather(map(test, splits[start:][:SPLITS_AT_ONCE])) if found]
    if not results:
        return None
    quartiles = {name: np.percentile([found[name] for found in results], [50, 25, 75]) for name in results[0]}
    models = {name: dict(zip(("median", "q1", "q3"), row.tolist(), strict=True)) for name, row in quartiles.items()}
    return {"splits": len(results), "models": models}
