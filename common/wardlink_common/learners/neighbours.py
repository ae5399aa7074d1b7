"""k nearest neighbours, over prototypes because the neighbours themselves would be patients."""

import numpy as np

from wardlink_common.learners.clustering import fit_prototypes
from wardlink_common.learners.shortlist import steepness
from wardlink_common.learners.training import Candidates, Training
from wardlink_common.models.base import Scorer, Sum
from wardlink_common.models.prototypes import Neighbours
from wardlink_common.preprocessing.steps import Select, Standardise
from wardlink_common.preprocessing.survey import LIMIT

MOST_COLUMNS = 24
NEIGHBOURS = (2, 3, 5, 8, 12, 20)


async def fit_knn(training: Training) -> Candidates:
    """A column counts in the distance by how strongly it goes with the outcome."""
    strength = await steepness(training) + 1e-9
    columns = np.sort(np.argsort(-strength, kind="stable")[:MOST_COLUMNS])
    stretch = np.sqrt(strength[columns] / strength.max())
    space = training.columns.preprocessing.then(Select(columns=columns))
    space = space.then(Standardise(centre=np.zeros(len(columns)), scale=1 / stretch, limit=LIMIT))
    found = await fit_prototypes(training, space)

    def scorer(neighbours: int) -> Scorer:
        if not len(found.centres):
            return Sum(constant=training.null_score)
        return Neighbours(
            columns=columns,
            stretch=stretch,
            centres=found.centres,
            patients=found.patients,
            events=np.clip(found.events, 0.25, found.patients - 0.25),
            neighbours=neighbours,
        )

    return Candidates("logistic", {f"{count} nearest prototypes": scorer(count) for count in NEIGHBOURS})
