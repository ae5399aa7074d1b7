"""Describes the cohort, in the same rounds as training."""

from typing import Any

from wardlink_common.adjusted.choice import adjusted_results
from wardlink_common.federation import Federation
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows
from wardlink_server.description.survival import subgroup_curves
from wardlink_server.description.table_one import table_one


async def describe_cohort(federation: Federation, survey: Survey) -> dict[str, Any]:
    """The keys `adjusted` and, unless the study switches it off, `cohort` of results.json."""
    rows = Rows(sites=federation.study.training_sites(federation.sites))
    jobs = [adjusted_results(federation, rows, survey)]
    if federation.study.report.describe:
        jobs += [table_one(federation, rows, survey), subgroup_curves(federation, rows)]
    adjusted, *parts = await federation.gather(jobs)
    return {"adjusted": adjusted} | ({"cohort": parts[0] | parts[1]} if parts else {})
