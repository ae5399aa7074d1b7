"""What training found besides the model, for results.json."""

from typing import Any

from wardlink_common.bedside.card import describe_card
from wardlink_common.ensemble.training import Trained
from wardlink_common.federation import Federation
from wardlink_common.selection.chain import describe_selection


async def describe_training(federation: Federation, trained: Trained) -> dict[str, Any]:
    """Empty unless the study selects features or makes a bedside score."""
    notes, found = trained.folds[0].notes if trained.folds else {}, {}
    if "steps" in notes:
        found["selection"] = describe_selection(trained.folds)
    if "card" in notes:
        found["bedside"] = await describe_card(federation, notes["card"])
    return found
