"""A whole study on one machine."""

from typing import Any, Literal

from wardlink_common.errors import WardlinkError
from wardlink_common.policy import Policy
from wardlink_common.study import Study
from wardlink_server.run import Progress, check_study, run_study
from wardlink_server.task import Task
from wardlink_simulations.direct_link import DirectLink
from wardlink_simulations.sites import Tables, simulated_sites

Transport = Literal["local", "flower"]


def simulate_study(
    study: Study,
    tables: Tables,
    site_column: str | None = None,
    seed: int = 0,
    min_patients: int = 10,
    transport: Transport = "local",
    progress: Progress | None = None,
    task: Task[Any] | None = None,
) -> Any:
    """The result of `task`, or else of the task that the study implies."""
    if min_patients < 1:
        raise WardlinkError("The minimum number of patients must be at least 1.")
    if transport not in ("local", "flower"):
        raise WardlinkError(f"The transport must be 'local' or 'flower', not '{transport}'.")
    sites = simulated_sites(study, tables, site_column, Policy(min_patients=min_patients), seed)
    check_study(study, tuple(site.name for site in sites))
    if transport == "local":
        return run_study(study, DirectLink(sites), seed, progress, task)

    from wardlink_simulations.loopback import loopback_link  # Flower is slow to import

    with loopback_link(sites) as link:
        return run_study(study, link, seed, progress, task)
