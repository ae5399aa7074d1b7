"""Jobs that share rounds and keep their names."""

from collections.abc import Mapping
from typing import TypeVar

from wardlink_common.federation import Federation, Job

Result = TypeVar("Result")


async def by_name(federation: Federation, jobs: Mapping[str, Job[Result]]) -> dict[str, Result]:
    return dict(zip(jobs, await federation.gather(jobs.values()), strict=True))
