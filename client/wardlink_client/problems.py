"""A site's own check of its data. It quotes rows and values, so it is for the site's staff alone."""

from dataclasses import dataclass

from wardlink_client.cohort import Cohort
from wardlink_client.sources import read_cohort
from wardlink_client.tables.columns import SiteColumns
from wardlink_client.tables.export import open_export
from wardlink_client.tables.notes import DataProblemsError
from wardlink_client.tables.reading import TableSource
from wardlink_common.errors import WardlinkError
from wardlink_common.policy import Policy
from wardlink_common.study import Study


@dataclass(frozen=True)
class SiteCheck:
    problems: tuple[str, ...]
    """All that stops the study, by column and row."""
    notes: tuple[str, ...] = ()
    """What reading changed or left out, likewise."""
    cohort: Cohort | None = None


def site_problems(source: TableSource, study: Study, policy: Policy, label: str) -> SiteCheck:
    try:
        site = SiteColumns(open_export(source, study, label), study)
        cohort = read_cohort(site, policy)
    except DataProblemsError as found:
        return SiteCheck(found.problems)
    except WardlinkError as error:
        return SiteCheck((str(error),))
    if study.segmenter is not None:
        from wardlink_client.segmentation.labelled import labelled_problems  # the image libraries are slow to import

        if problems := tuple(labelled_problems(cohort.texts, study.segmenter)):
            return SiteCheck(problems)
    return SiteCheck((), site.notes.details, cohort)
