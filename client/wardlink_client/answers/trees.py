"""The cells from which trees grow."""

import numpy as np
from numpy.typing import NDArray

from wardlink_client.answers.fitting import class_weights
from wardlink_client.answers.registry import answers
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Bytes, Floats, Integers
from wardlink_common.jit import count_bits, kernel
from wardlink_common.losses import LOSSES
from wardlink_common.models.base import FoldModel
from wardlink_common.models.trees import GAP
from wardlink_common.questions import trees as rules
from wardlink_common.questions.trees import TreeCells


@answers(TreeCells)
def tree_cells(question: TreeCells, site: Workspace) -> Floats:
    grove, patients = question.grove, site.patients(question.rows)
    purpose = f"trees {question.loss} {question.rows.digest} {grove.digest} {question.balance}"
    binned = patients.binned(grove.preprocessing, grove.bins)

    def draw() -> tuple[Floats, Floats, Bytes]:
        if grove.target is None:
            scores = patients.scores(FoldModel(preprocessing=grove.preprocessing, scorer=grove.base))
            weights = class_weights(question, patients, site)
            residuals = -LOSSES[question.loss](patients.outcomes, scores[None])[1][0] * weights
            if grove.newton:
                weights = weights * (1 - np.tanh(scores / 2) ** 2)
        else:
            weights = (binned[:, grove.target] != GAP).astype(np.float64)
            residuals = patients.design(grove.preprocessing)[:, grove.target] * weights
        dice = site.randomness.uniform(purpose, grove.trees * len(patients) * 3, np.uint8)
        residuals = np.clip(residuals, -rules.GRADIENT_LIMIT, rules.GRADIENT_LIMIT)
        return weights, residuals, dice.reshape(grove.trees, -1, 3)

    slots = np.full((grove.trees, question.splits.column.shape[1] + 1), -1)
    slots.flat[question.open_nodes] = np.arange(len(question.open_nodes))
    return _sum_cells(
        binned,
        question.splits.leaves(binned),
        slots,
        *site.cache.get(purpose, draw),
        grove.sample,
        rules.GRADIENT_STEP,
        question.columns,
        question.cuts,
        question.first_cells,
    )


@kernel
def _sum_cells(
    binned: Bytes,
    places: NDArray[np.int16],
    slots: Integers,
    weights: Floats,
    residuals: Floats,
    dice: Bytes,
    sample: float,
    step: float,
    columns: NDArray[np.int16],
    cuts: NDArray[np.uint32],
    first_cells: Integers,
) -> Floats:
    """Per tree, one die decides whether a patient is sampled, and others which way their weight and residual round.

    An exact residual would be a fingerprint that links a patient's cells into a row.
    """
    sums = np.zeros((first_cells[-1], 2))
    sampled = columns.shape[1]
    for tree in range(places.shape[0]):
        for row in range(places.shape[1]):
            node = slots[tree, places[tree, row]]
            if node < 0 or dice[tree, row, 0] >= 256 * sample:
                continue
            rounded = np.floor(residuals[row] / step + (dice[tree, row, 1] + 0.5) / 256) * step
            weight = np.floor(weights[row] / step + (dice[tree, row, 2] + 0.5) / 256) * step
            for slot in range(sampled):
                cuts_below = cuts[node, slot] & ((1 << binned[row, columns[node, slot]]) - 1)
                cell = first_cells[node * sampled + slot] + count_bits(cuts_below)
                sums[cell, 0] += weight
                sums[cell, 1] += rounded
    return sums
