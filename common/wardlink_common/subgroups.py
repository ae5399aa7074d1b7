"""The subgroups that a study declares. A question can name no others."""

from wardlink_common.study import Study
from wardlink_common.study.validation import Subgroups

IMAGED = ("imaged", "yes")
"""The subgroup of patients with a usable image, in a study with images."""


def declared_subgroups(study: Study) -> dict[str, Subgroups]:
    """By column. `Rows.subgroup` is a column and one of its labels."""
    imaged = {IMAGED[0]: Subgroups(levels=("yes", "no"))} if study.images else {}
    return study.validation.subgroups | imaged
