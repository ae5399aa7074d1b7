"""A site's own part of ComBat."""

from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats
from wardlink_common.imaging.combat import Holder, adapted
from wardlink_common.questions.base import Rows


def at_site(question: Holder, site: Workspace) -> Holder:
    """The question with its harmonisation fitted to this site's scans. No outcome is looked at."""
    images = site.study.images
    if images is None or images.harmonise == "none":
        return question

    def reference(fold: int | None) -> Floats:
        # A site so small that it lies in one fold has no other patients to go by.
        return (site.patients(Rows(sites=("here",), fold=fold)) or site.everyone).terms

    return adapted(question, reference, lambda digest, compute: site.cache.get((site, "adapted", digest), compute))
