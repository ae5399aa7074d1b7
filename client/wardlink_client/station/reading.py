"""Reads a site's table for a study. The agent never does: it serves snapshots."""

from pathlib import Path

from wardlink_client.cohort import Cohort
from wardlink_client.problems import site_problems
from wardlink_client.scans.cache_folder import using_cache_folder
from wardlink_client.station.home import SiteHome
from wardlink_common.devices import using_device
from wardlink_common.errors import DataError
from wardlink_common.study import Study


def read_table_for(home: SiteHome, study: Study, table: Path) -> tuple[Cohort, tuple[str, ...]]:
    """The cohort, and what reading changed. It runs on the site's device, with caches where `site purge` looks."""
    settings = home.settings
    with using_device(settings.device), using_cache_folder(home.cache_for(study.name)):
        found = site_problems(table, study, settings.policy.as_policy(), str(table))
    if found.cohort is None:
        raise DataError("\n".join(found.problems))
    return found.cohort, found.notes
