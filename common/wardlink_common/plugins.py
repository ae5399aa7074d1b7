"""Researchers' own learners, from packages installed at the coordinator.

Sites need nothing installed: such a learner asks the existing questions and returns the existing kinds of model.
"""

from collections.abc import Callable
from functools import partial
from importlib.metadata import EntryPoint, entry_points

from wardlink_common.errors import StudyError
from wardlink_common.learners.training import Learner

ENTRY_POINT_GROUP = "wardlink.learners"


def installed_learners() -> dict[str, Callable[[], Learner]]:
    """A loader for each, so that only the packages that a study names are imported."""
    return {point.name: partial(_load, point) for point in entry_points(group=ENTRY_POINT_GROUP)}


def _load(point: EntryPoint) -> Learner:
    try:
        learner: Learner = point.load()
    except (ImportError, AttributeError) as error:
        raise StudyError(f"The learner '{point.name}' ({point.value}) cannot be loaded: {error}.") from error
    return learner
