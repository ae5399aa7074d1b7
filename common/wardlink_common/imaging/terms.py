"""Where a study's image terms are among all its terms."""

from collections.abc import Collection, Sequence

import numpy as np

from wardlink_common.arrays import Integers
from wardlink_common.study.images import SCANNED, Scan
from wardlink_common.terms import Term

CLINICAL = "clinical"


def in_groups(terms: Sequence[Term], groups: Collection[str]) -> Integers:
    return np.flatnonzero([term.group in groups for term in terms])


def scanned_term(terms: Sequence[Term], scan: Scan) -> int:
    return next(index for index, term in enumerate(terms) if (term.group, term.name) == (SCANNED, scan.flag))
