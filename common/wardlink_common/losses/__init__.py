"""Losses, apart from the models that minimise them. Each is a sum over one site's patients.

A loss takes outcomes and a stack of scores (models, patients), higher being worse. It returns its
value per model, and its derivative in each score.
"""

from collections.abc import Callable
from typing import Literal

from wardlink_common.arrays import Floats
from wardlink_common.losses.binary import hinge_loss, logistic_loss
from wardlink_common.losses.cox import cox_loss
from wardlink_common.losses.ranking import ranking_loss
from wardlink_common.outcomes import Outcomes
from wardlink_common.study.outcome import Outcome

Likelihood = Literal["cox", "logistic"]
LossName = Literal[Likelihood, "censoring", "ranking", "hinge"]

LOSSES: dict[LossName, Callable[[Outcomes, Floats], tuple[Floats, Floats]]] = {
    "cox": lambda outcomes, scores: cox_loss(outcomes.time, outcomes.event, scores),
    "censoring": lambda outcomes, scores: cox_loss(outcomes.time, outcomes.lost, scores),
    "ranking": lambda outcomes, scores: ranking_loss(outcomes.time, outcomes.event, scores),
    "logistic": lambda outcomes, scores: logistic_loss(outcomes.event, scores),
    "hinge": lambda outcomes, scores: hinge_loss(outcomes.event, scores),
}


def likelihood_of(outcome: Outcome) -> Likelihood:
    return "cox" if outcome.kind == "survival" else "logistic"


def has_intercept(loss: LossName) -> bool:
    """The survival losses compare patients within a site, so a constant cancels."""
    return loss in ("logistic", "hinge")


def suits(loss: LossName, outcome: Outcome) -> bool:
    return has_intercept(loss) == (outcome.kind == "binary")
