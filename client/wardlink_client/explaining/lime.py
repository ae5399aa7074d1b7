"""LIME with submodular pick (Ribeiro, Singh and Guestrin, 2016): a few patients who show how the model behaves."""

import numpy as np
import pandas as pd

from wardlink_client.explaining.mixtures import Parts
from wardlink_client.tables.rows import StudyRows
from wardlink_common.arrays import Flags, Floats
from wardlink_common.errors import DataError
from wardlink_common.model_file import Model

FEWEST_ROWS = 20
MOST_CANDIDATES = 200
NEIGHBOURS = 500
RIDGE = 1.0


def local_weights(kept: Flags, scores: Floats) -> tuple[Floats, Floats]:
    """Per patient: a ridge regression of the neighbours' scores on which parts they kept, and its R squared."""
    nearness = np.exp(-(~kept).sum(axis=1) / (0.75**2 * kept.shape[1]))
    design = kept - np.average(kept, axis=0, weights=nearness)
    target = scores - np.average(scores, axis=1, weights=nearness)[:, None]
    weighted = design.T * nearness
    weights = np.linalg.solve(weighted @ design + RIDGE * np.eye(kept.shape[1]), weighted @ target.T).T
    return weights, 1 - (target - weights @ design.T) ** 2 @ nearness / np.maximum(target**2 @ nearness, 1e-12)


def submodular_pick(weights: Floats, count: int) -> list[int]:
    """Greedily, the explanations that cover the most importance. When all is covered, covering starts again."""
    importance, shown = np.sqrt(np.abs(weights).sum(axis=0)), weights != 0
    uncovered, picked = importance, list[int]()
    for _ in range(min(count, len(weights))):
        if not uncovered.any():
            uncovered = importance
        # Between equal gains, the stronger explanation.
        gains = shown @ uncovered + 1e-9 * np.abs(weights).sum(axis=1)
        gains[picked] = -np.inf
        picked.append(int(gains.argmax()))
        uncovered = uncovered * ~shown[picked[-1]]
    return picked


def representative_patients(model: Model, rows: StudyRows, count: int, features: int, seed: int) -> pd.DataFrame:
    """A row for each picked patient and each feature of their explanation. Neighbours borrow from the other rows."""
    if count < 1 or features < 1:
        raise DataError("The numbers of patients to pick, and of features to show, must be at least 1.")
    if len(rows.terms) < FEWEST_ROWS:
        raise DataError(
            f"LIME compares patients with each other, so it needs at least {FEWEST_ROWS} rows, not {len(rows.terms)}. "
            "For fewer, use `wardlink predict --explain`."
        )
    parts, random = Parts.of(model), np.random.default_rng(abs(seed))
    candidates = random.permutation(len(rows.terms))[: max(MOST_CANDIDATES, count)]
    kept = random.random((NEIGHBOURS, len(parts.names))) < 0.5
    kept[0] = True
    donors, batch = rows.terms[random.integers(len(rows.terms), size=NEIGHBOURS)], parts.batch_size(NEIGHBOURS)
    batches = np.split(candidates, range(batch, len(candidates), batch))
    scores = np.vstack([parts.scores(kept, rows.terms[some], donors) for some in batches])
    weights, fits = local_weights(kept, scores)
    strongest = np.argsort(-np.abs(weights), axis=1)[:, :features]
    sparse = np.zeros_like(weights)
    np.put_along_axis(sparse, strongest, np.take_along_axis(weights, strongest, axis=1), axis=1)

    picked = submodular_pick(sparse, count)
    patient, part = np.repeat(picked, strongest.shape[1]), strongest[picked].ravel()
    found = {
        "pick": np.repeat(np.arange(len(picked)) + 1, strongest.shape[1]),
        "score": scores[patient, 0],
        "feature": np.array(parts.names)[part],
        "weight": weights[patient, part],
        "local_fit": fits[patient],
    }
    return pd.concat([rows.keys.iloc[candidates[patient]].reset_index(drop=True), pd.DataFrame(found)], axis=1)
