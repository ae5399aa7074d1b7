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
    # One integer holds both of a cell's sums, in steps. The cells after the last take what is to be thrown away.
    both = np.zeros(first_cells[-1] + GAP + 1, np.int64)
    chosen, amounts = np.empty(rows, np.uint32), np.empty(rows, np.int64)
    for tree in range(trees):
        starts = _sort_sample(places[tree], slots.shape[1], dice[tree], _SIDES * sample, chosen)
        for place, node in enumerate(slots[tree]):
            if node >= 0:
                patients = chosen[starts[place] : starts[place + 1]]
                for at, patient in enumerate(patients):
                    residual = (fine_residuals[patient] + dice[tree, patient, 1]) // _SIDES
                    weight = (fine_weights[patient] + dice[tree, patient, 2]) // _SIDES
                    amounts[at] = (weight << 32) + residual
                for slot in range(0, sampled, 2):  # two columns at once, so that neither waits for its last sum
                    other = min(slot + 1, sampled - 1)
                    bins, own_cuts = binned[columns[node, slot]], cuts[node, slot]
                    other_bins, other_cuts = binned[columns[node, other]], cuts[node, other]
                    cells = both[first_cells[node * sampled + slot] :]
                    other_cells = both[first_cells[node * sampled + other if other > slot else -1] :]
                    for at, patient in enumerate(patients):
                        cells[_cuts_below(own_cuts, bins[patient])] += amounts[at]
                        other_cells[_cuts_below(other_cuts, other_bins[patient])] += amounts[at]
    for cell in range(len(sums)):
        residual = np.int32(both[cell])
        sums[cell, 0], sums[cell, 1] = step * ((both[cell] - residual) >> 32), step * residual
    return sums


@kernel
def _cuts_below(cuts: int, bin_number: int) -> np.uint64:
    """Unsigned, which spares numba its test for a negative index."""
    return np.uint64(count_bits(cuts & ((1 << bin_number) - 1)))


@kernel
def _sort_sample(
    places: NDArray[np.int16], width: int, dice: Bytes, below: float, into: NDArray[np.uint32]
) -> Integers:
    """Lists the rows whose first die is low, by their place in the tree, and returns where each place starts."""
    starts, drawn, count = np.zeros(width + 2, np.int64), np.empty(len(places), np.uint32), 0
    for row in range(len(places)):
        drawn[count] = row
        count += dice[row, 0] < below
    for patient in drawn[:count]:
        starts[np.uint32(places[patient] + 2)] += 1
    for place in range(width):
        starts[place + 2] += starts[place + 1]
    for patient in drawn[:count]:
        cursor = np.uint32(places[patient] + 1)
        into[np.uint64(starts[cursor])] = patient
        starts[cursor] += 1
    return starts
