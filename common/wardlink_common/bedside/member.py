"""The bedside score as a member of the ensemble.

A card cannot be the average of five. The folds choose the number of items and give out-of-fold scores;
the card itself is fitted to all the training patients, and it alone scores new ones.
"""

from wardlink_common.bedside.card import Card, draw_card
from wardlink_common.bedside.items import Item, itemise
from wardlink_common.bedside.points import fit_points, fit_points_score
from wardlink_common.ensemble.members import centre_scores, fit_member
from wardlink_common.ensemble.model import Member
from wardlink_common.learners.training import Training
from wardlink_common.models.base import FoldModel, Sum
from wardlink_common.models.points import Points


async def fit_bedside(folds: list[Training], whole: Training) -> tuple[Member, Card]:
    """The card is empty if no feature has two bands of enough patients."""
    federation = whole.federation

    async def itemised(training: Training) -> tuple[Training, list[Item]]:
        return await itemise(training) if training.width else (training, [])

    async def cross_validate() -> Member:
        flagged = await federation.gather(map(itemised, folds))
        return await fit_member("bedside", fit_points_score, [training for training, _ in flagged])

    async def fit_whole() -> tuple[Training, list[Item], dict[str, Points]]:
        training, items = await itemised(whole)
        return training, items, await fit_points(training) if items else {}

    member, (training, items, scores) = await federation.both(cross_validate(), fit_whole())
    preprocessing = training.columns.preprocessing
    if not items:
        blank = FoldModel(preprocessing=preprocessing, scorer=Sum())
        return member.replace(refit=blank), Card([], blank, 0)
    points = scores.get(member.setting, next(iter(scores.values())))  # the folds may have been too small to tune
    refit, _ = await centre_scores(training, FoldModel(preprocessing=preprocessing, scorer=points))
    return member.replace(refit=refit), draw_card(federation.study, items, points.per_flag, preprocessing)
