"""Losses, apart from the models that minimise them. Each is a sum over one site's patients.

A loss takes outcomes and a stack of scores (models, patients), higher being worse.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from wardlink_common.arrays import Floats
from wardlink_common.losses.binary import hinge_loss, hinge_slopes, logistic_loss, logistic_slopes
from wardlink_common.losses.cox import cox_loss, cox_slopes
from wardlink_common.losses.ranking import ranking_loss
from wardlink_common.outcomes import Outcomes
from wardlink_common.study.outcome import Outcome

Likelihood = Literal["cox", "logistic"]
LossName = Literal[Likelihood, "censoring", "ranking", "hinge"]


class Loss(NamedTuple):
    values: Callable[[Outcomes, Floats], Floats]
    """One for each model."""
    slopes: Callable[[Outcomes, Floats], Floats]
    """The derivative in each score."""


LOSSES: dict[LossName, Loss] = {
    "cox": Loss(
        lambda outcomes, scores: cox_loss(outcomes.time, outcomes.event, scores)[0],
        lambda outcomes, scores: cox_slopes(outcomes.time, outcomes.event, scores),
    ),
    "censoring": Loss(
        lambda outcomes, scores: cox_loss(outcomes.time, outcomes.lost, scores)[0],
        lambda outcomes, scores: cox_slopes(outcomes.time, outcomes.lost, scores),
    ),
    "ranking": Loss(
        lambda outcomes, scores: ranking_loss(outcomes.time, outcomes.event, scores)[0],
        lambda outcomes, scores: ranking_loss(outcomes.time, outcomes.event, scores)[1],
    ),
    "logistic": Loss(logistic_loss, logistic_slopes),
    "hinge": Loss(hinge_loss, hinge_slopes),
}


def likelihood_of(outcome: Outcome) -> Likelihood:
    return "cox" if outcome.kind == "survival" else "logistic"


def has_intercept(loss: LossName) -> bool:
    """The survival losses compare patients within a site, so a constant cancels."""
    return loss in ("logistic", "hinge")


def suits(loss: LossName, outcome: Outcome) -> bool:
    return has_intercept(loss) == (outcome.kind == "binary")
