"""Models that sites fitted on their own patients: fetching them, and blending them into one ensemble."""

from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.discovery import import_all
from wardlink_common.ensemble.model import Ensemble, Member, RankProbit
from wardlink_common.errors import FederationError
from wardlink_common.federation import Federation
from wardlink_common.learners.catalogue import chosen_learners
from wardlink_common.models.base import FoldModel
from wardlink_common.models.blend import Blend
from wardlink_common.preprocessing.steps import Preprocessing, Select
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.protocol.wire import unpack
from wardlink_common.questions.base import Rows
from wardlink_common.questions.local import LocalModel, SharedSurvey

MOST_BYTES = 40_000_000
"""Every local model goes to every site, so this bounds what a site receives."""
USUAL_BYTES = 200_000
"""For one learner. Asking for a model's size first would cost a round."""
_PROBITS = np.linspace(-2.5, 2.5, 21)


@dataclass(frozen=True)
class Local:
    ensemble: Ensemble
    events: float
    size: int


async def fetch_local_models(federation: Federation, sites: tuple[str, ...], survey: Survey) -> dict[str, Local]:
    """Those with the most events first, as far as `MOST_BYTES` allows. A site with too few events gives none."""
    import_all("wardlink_common.models")  # a kind of record is readable once its module is imported
    shared = SharedSurvey.of(survey)

    async def fetch(site: str, room: int) -> Local | None:
        question = LocalModel(rows=Rows(sites=(site,)), survey=shared, seed=federation.seed, room=room)
        events, size, content = question.decode((await federation.each(question))[site])
        if not 0 < size <= MOST_BYTES:
            return None
        if size > room:
            return await fetch(site, size)
        if not isinstance(ensemble := unpack(content), Ensemble):
            raise FederationError(f"Site '{site}' sent something other than a model.")
        return Local(ensemble, events, size)

    room = USUAL_BYTES * len(chosen_learners(federation.study))
    found = zip(sites, await federation.gather(fetch(site, room) for site in sites), strict=True)
    ranked = sorted(((site, model) for site, model in found if model), key=lambda entry: -entry[1].events)
    kept = dict(ranked[: np.searchsorted(np.cumsum([model.size for _, model in ranked]), MOST_BYTES, "right")])
    return {site: kept[site] for site in sites if site in kept}


def blend_models(local: list[Local], terms: int) -> Ensemble:
    """Each learner's score is the event-weighted mean of the sites' scores.

    Fold k blends each site's fold k, so it has seen none of the patients whom any site holds in that fold.
    """
    weights = np.array([model.events for model in local]) / sum(model.events for model in local)
    untouched = Preprocessing(steps=(Select(columns=np.arange(terms)),))

    def blend(members: tuple[Member, ...]) -> Member:
        by_fold = zip(*(member.folds for member in members), strict=True)
        return Member(
            name=members[0].name,
            setting=f"tuned at each of {len(members)} sites",
            folds=tuple(
                FoldModel(preprocessing=untouched, scorer=Blend(models=models, weights=weights)) for models in by_fold
            ),
            rank_probit=RankProbit(
                knots=weights @ np.stack([_quantiles(member) for member in members]), probits=_PROBITS
            ),
        )

    members = tuple(map(blend, zip(*(model.ensemble.members for model in local), strict=True)))
    return Ensemble(members=members, weights=np.full(len(members), 1 / len(members)))


def _quantiles(member: Member) -> Floats:
    """The mean of the sites' quantiles stands in for those of the blend, which would cost more rounds."""
    return RankProbit(knots=member.rank_probit.probits, probits=member.rank_probit.knots).apply(_PROBITS)
