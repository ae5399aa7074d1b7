"""Prototypes by k-means on perturbed sums. Each averages at least `min_patients` patients."""

from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Flags, Floats
from wardlink_common.learners.training import Training
from wardlink_common.preprocessing.steps import Preprocessing
from wardlink_common.questions.learning import REACH, ClusterSums

STEPS = 5
MOST_PROTOTYPES = 128
MARGIN = 4
"""In SDs of the noise, so that a count which passes is truly above the minimum."""


@dataclass(frozen=True)
class Prototypes:
    centres: Floats
    """(prototypes, columns). Where too few of its patients are measured, a prototype holds the column's mean, 0."""
    measured: Flags
    """Where enough are."""
    patients: Floats
    events: Floats


async def fit_prototypes(training: Training, preprocessing: Preprocessing) -> Prototypes:
    """A cluster that is too small is given up, and its patients join others. None may be left."""
    federation = training.federation
    fewest = (max(federation.policy.min_patients, 10) + MARGIN) * federation.study.rows_per_patient
    clusters = int(np.clip(training.patients / (2 * fewest), 1, MOST_PROTOTYPES))
    # All at one small distance from the mean, so that the first clusters are sectors of about equal size.
    directions = training.random(f"prototypes {preprocessing.digest}").normal(size=(clusters, preprocessing.width))
    centres = 0.1 * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    for _ in range(STEPS):
        found = await federation.total(ClusterSums(rows=training.rows, preprocessing=preprocessing, centres=centres))
        counts, sums = found[found[:, 0, 0] >= fewest].transpose(1, 0, 2)
        centres = np.where(counts >= fewest, REACH * sums / np.maximum(counts, 1), 0)[:, 1:]
        if not len(centres):
            break
    return Prototypes(centres, counts[:, 1:] >= fewest, counts[:, 0], sums[:, 0])
