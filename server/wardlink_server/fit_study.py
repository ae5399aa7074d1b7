"""Everything that fitting a model asks of the sites, as one job."""

from dataclasses import dataclass, replace
from typing import Any

from wardlink_common.ensemble.findings import describe_training
from wardlink_common.ensemble.training import Trained
from wardlink_common.errors import StudyError
from wardlink_common.federation import Federation, Job
from wardlink_common.preprocessing.survey import Survey, survey_terms
from wardlink_common.questions.base import Rows
from wardlink_common.questions.cohort import FollowUp, SiteEvents
from wardlink_server.description import describe_cohort
from wardlink_server.evaluation.assessment import Assessment
from wardlink_server.evaluation.matrix import cross_test, matrix_sites
from wardlink_server.evaluation.repeated import repeat_cross_validation
from wardlink_server.explanation import explain_model
from wardlink_server.feature_groups import compare_groups, train_groups
from wardlink_server.local_fit import choose_trainer
from wardlink_server.local_models import Local, fetch_local_models
from wardlink_server.quality import assess_quality
from wardlink_server.task import Facts
from wardlink_server.validation import assess_final_model, contender_of, leave_sites_out

Analyses = dict[str, Any]
"""Keys of results.json."""


@dataclass(frozen=True)
class Groundwork:
    """What is known before any model is fitted."""

    sites: tuple[str, ...]
    """Those that train."""
    survey: Survey
    site_events: dict[str, int | None]
    reaches_horizon: bool


@dataclass(frozen=True)
class Findings:
    groundwork: Groundwork
    trained: Trained
    tests: dict[str, Assessment]
    analyses: Analyses
    blended: tuple[str, ...]
    """In a local fit, the sites whose models make up the ensemble."""


async def count_events(federation: Federation) -> dict[str, int | None]:
    """None where a site withholds the number."""
    counts = await federation.each(SiteEvents(rows=Rows(sites=federation.sites)))
    return {site: int(count[0]) or None for site, count in counts.items()}


async def fit_study(federation: Federation, facts: Facts) -> Findings:
    groundwork = await _lay_groundwork(federation)
    beside = [
        assess_quality(federation, groundwork.survey, facts.welcomes),
        describe_cohort(federation, groundwork.survey),
        _under("repeated_cv", repeat_cross_validation(federation, groundwork.sites, groundwork.survey)),
    ]
    findings, analyses = await federation.both(_fit_and_test(federation, groundwork), _merged(federation, beside))
    return replace(findings, analyses=analyses | findings.analyses)


async def _lay_groundwork(federation: Federation) -> Groundwork:
    rows = Rows(sites=federation.study.training_sites(federation.sites))
    survey, (site_events, followed) = await federation.both(
        survey_terms(federation, rows), federation.both(count_events(federation), federation.total(FollowUp(rows=rows)))
    )
    if not len(survey.usable):
        first = survey.terms[0]
        raise StudyError(f"No feature can be used. For example, '{first.name}' is {survey.excluded[0]}.")
    return Groundwork(rows.sites, survey, site_events, federation.study.outcome.kind == "binary" or bool(followed[0]))


async def _fit_and_test(federation: Federation, known: Groundwork) -> Findings:
    sites, survey, compared = known.sites, known.survey, matrix_sites(federation, known.sites, known.site_events)
    fetched, train = await choose_trainer(federation, sites, survey)

    async def local_models() -> dict[str, Local]:
        if fetched or not compared:
            return {site: fetched[site] for site in compared if site in fetched}
        return await fetch_local_models(federation, compared, survey)

    async def final_model() -> tuple[Trained, dict[str, Assessment], Analyses]:
        (trained, groups), local = await federation.both(
            federation.both(train(sites), train_groups(federation, sites, survey)), local_models()
        )
        assert trained is not None  # only a blend that leaves sites out can be empty
        after = [
            describe_training(federation, trained),
            compare_groups(federation, sites, groups, trained),
            explain_model(federation, survey, trained),
            _under("local_models", cross_test(federation, local, trained.ensemble)),
        ]
        tests, analyses = await federation.both(
            assess_final_model(federation, trained, contender_of(trained, sites, known.reaches_horizon)),
            _merged(federation, after),
        )
        return trained, tests, analyses

    (trained, tests, analyses), held_out = await federation.both(
        final_model(), leave_sites_out(federation, sites, train, known.reaches_horizon)
    )
    return Findings(known, trained, held_out | tests, analyses, tuple(fetched))


async def _merged(federation: Federation, jobs: list[Job[Analyses]]) -> Analyses:
    return {key: value for found in await federation.gather(jobs) for key, value in found.items()}


async def _under(key: str, job: Job[Any]) -> Analyses:
    return {key: await job}
