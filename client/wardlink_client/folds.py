"""A site's split of its patients into folds."""

import numpy as np

from wardlink_client.cohort import Cohort
from wardlink_client.randomness import Randomness
from wardlink_common.arrays import Integers
from wardlink_common.policy import FOLDS


def assign_folds(cohort: Cohort, randomness: Randomness, min_patients: int, first_fold: int) -> Integers:
    """Each row's fold. Patients are dealt, events first, into blocks of at least `min_patients`.

    A small site has fewer blocks than there are folds. Sites start at different folds, to fill them evenly.
    """
    names, patient = np.unique(cohort.ids, return_inverse=True)
    had_event = np.bincount(patient, cohort.outcomes.event) > 0
    dealt = np.lexsort((randomness.uniform("folds", len(names), np.uint64), ~had_event))
    blocks = min(FOLDS, len(names) // min_patients)
    return np.asarray((np.argsort(dealt) % blocks + first_fold) % FOLDS)[patient]
