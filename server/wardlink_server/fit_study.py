"""The task of fitting a model: everything that a study asks, as one job."""

from dataclasses import dataclass

import numpy as np

from wardlink_common.adjusted.fit import Adjusted, fit_adjusted
from wardlink_common.ensemble.training import Trained, train_ensemble
from wardlink_common.errors import StudyError
from wardlink_common.federation import Federation
from wardlink_common.preprocessing.survey import Survey, survey_terms
from wardlink_common.questions.base import Rows
from wardlink_common.questions.cohort import FollowUp, SiteEvents
from wardlink_server.validation import Tested, evaluate_at, leave_sites_out


@dataclass(frozen=True)
class Findings:
    survey: Survey
    site_events: dict[str, int | None]
    """None where a site withheld the number."""
    reaches_horizon: bool
    adjusted: Adjusted
    trained: Trained
    held_out: list[Tested]
    external: list[Tested]


async def fit_study(federation: Federation) -> Findings:
    study = federation.study
    rows = Rows(sites=study.training_sites(federation.sites))
    survey, (site_events, followed) = await federation.both(
        survey_terms(federation, rows),
        federation.both(
            federation.each(SiteEvents(rows=Rows(sites=federation.sites))),
            federation.total(FollowUp(rows=rows)),
        ),
    )
    if not len(survey.usable):
        first = survey.terms[0]
        raise StudyError(f"No feature can be used. For example, '{first.name}' is {survey.excluded[0]}.")

    async def final_model() -> tuple[Trained, list[Tested]]:
        trained = await train_ensemble(federation, rows.sites, survey, survey.usable)
        external = tuple(site for site in federation.sites if site not in rows.sites)
        return trained, await evaluate_at(federation, external, trained.ensemble) if external else []

    crossed = rows.sites if study.validation.cross_site else ()
    (trained, external), (held_out, adjusted) = await federation.both(
        final_model(),
        federation.both(
            leave_sites_out(federation, crossed, survey, survey.usable),
            fit_adjusted(federation, rows, survey, np.arange(len(survey.terms))),
        ),
    )
    events = {site: int(count[0]) or None for site, count in site_events.items()}
    reaches_horizon = study.outcome.kind == "binary" or bool(followed[0])
    return Findings(survey, events, reaches_horizon, adjusted, trained, held_out, external)
