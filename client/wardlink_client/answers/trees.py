"""The cells from which trees grow."""

import numpy as np
from numpy.typing import NDArray

from wardlink_client.answers.fitting import class_weights
from wardlink_client.answers.registry import answers
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Bytes, Floats, Integers
from wardlink_common.jit import count_bits, kernel
from wardlink_common.losses import LOSSES
from wardlink_common.models.trees import GAP
from wardlink_common.questions import trees as rules
from wardlink_common.questions.trees import TreeCells

_SIDES = 256
"""Of a die."""


@answers(TreeCells)
def tree_cells(question: TreeCells, site: Workspace) -> Floats:
    grove, patients = question.grove, site.patients(question.rows)
    purpose = f"trees {question.loss} {question.rows.digest} {grove.digest} {question.balance}"
    binned = patients.binned(grove.preprocessing, grove.bins)

    def draw() -> tuple[Floats, Floats, Bytes]:
        if grove.target is None:
            scores = patients.scores_after(grove.preprocessing, grove.base)
            weights = class_weights(question, patients, site)
            residuals = -LOSSES[question.loss].slopes(patients.outcomes, scores[None])[0] * weights
            if grove.newton:
                weights = weights * (1 - np.tanh(scores / 2) ** 2)
        else:
            weights = (binned[grove.target] != GAP).astype(np.float64)
            residuals = patients.design(grove.preprocessing)[:, grove.target] * weights
        dice = site.randomness.uniform(purpose, 3 * grove.trees * len(patients), np.uint8)
        residuals = residuals.clip(-rules.GRADIENT_LIMIT, rules.GRADIENT_LIMIT)
        return weights, residuals, dice.reshape(grove.trees, -1, 3)

    return _sum_cells(
        binned,
        question.splits.leaves(binned),
        question.slots,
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
    (trees, rows), sampled = places.shape, columns.shape[1]
    fine_weights, fine_residuals = np.empty(rows, np.int64), np.empty(rows, np.int64)
    sums = np.full((first_cells[-1], 2), np.nan)
    for row in range(rows):
        if np.isnan(residuals[row]):  # the gate refuses that, but could not tell once it was an integer
            return sums
        fine_weights[row] = np.floor(_SIDES * weights[row] / step + 0.5)
        fine_residuals[row] = np.floor(_SIDES * residuals[row] / step + 0.5)
    # One integer holds both of a cell's sums, in steps. Unsigned indices spare numba its test for negative ones.
    both, chosen = np.zeros(first_cells[-1], np.int64), np.empty(rows, np.uint32)
    for tree in range(trees):
        count = 0
        for row in range(rows):
            chosen[count] = row
            count += (dice[tree, row, 0] < _SIDES * sample) & (slots[tree, np.uint16(places[tree, row])] >= 0)
        for patient in chosen[:count]:
            node = np.uint32(slots[tree, np.uint16(places[tree, patient])])
            residual = (fine_residuals[patient] + dice[tree, patient, 1]) // _SIDES
            weight = (fine_weights[patient] + dice[tree, patient, 2]) // _SIDES
            for slot in range(sampled):
                cuts_below = cuts[node, slot] & ((1 << binned[np.uint16(columns[node, slot]), patient]) - 1)
                cell = first_cells[np.uint64(node * sampled + slot)] + count_bits(cuts_below)
                both[np.uint64(cell)] += (weight << 32) + residual
    for cell in range(len(both)):
        residual = np.int32(both[cell])
        sums[cell, 0], sums[cell, 1] = step * ((both[cell] - residual) >> 32), step * residual
    return sums
