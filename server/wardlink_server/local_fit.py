"""`fit = "local"`: the sites fit the learners alone, and only the weights and the risk curve are fitted together."""

from functools import partial

from wardlink_common.ensemble.life_table import fit_periods
from wardlink_common.ensemble.training import Trained, train_ensemble, weigh_members
from wardlink_common.errors import StudyError
from wardlink_common.federation import Federation
from wardlink_common.models.base import FoldModel, Sum
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows
from wardlink_server.local_models import Local, blend_models, fetch_local_models
from wardlink_server.validation import Trainer, training_sets


async def choose_trainer(
    federation: Federation, sites: tuple[str, ...], survey: Survey
) -> tuple[dict[str, Local], Trainer]:
    """Also the sites' own models, if the fit is local. Leaving a site out then needs only another blend."""
    if federation.study.learners.fit == "joint":
        return {}, partial(train_ensemble, federation, survey=survey, terms=survey.usable)
    sets = [sites, *training_sets(federation, sites).values()]
    local, periods = await federation.both(
        fetch_local_models(federation, sites, survey),
        federation.gather(fit_periods(federation, Rows(sites=chosen)) for chosen in sets),
    )
    if not local:
        fewest = federation.policy.min_events
        raise StudyError(
            f'learners.fit is "local", but no training site has the {fewest} events and {fewest} non-events '
            'that a model of its own needs. Use fit = "joint".'
        )

    async def train(chosen: tuple[str, ...]) -> Trained | None:
        models = [local[site] for site in chosen if site in local]
        if not models:
            return None
        ensemble, censoring = blend_models(models, len(survey.terms)), None
        if federation.study.outcome.allows("censored"):
            # A joint model of censoring would cost dozens of rounds; each site's own baseline costs none.
            censoring = FoldModel(preprocessing=ensemble.members[0].folds[0].preprocessing, scorer=Sum())
        return await weigh_members(federation, Rows(sites=chosen), ensemble, periods[sets.index(chosen)], censoring)

    return local, train
