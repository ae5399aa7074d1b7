"""The cells from which trees grow."""

import numpy as np
from numpy.typing import NDArray

from wardlink_client.answers.registry import answers
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Bytes, Floats, Integers
from wardlink_common.jit import count_bits, kernel
from wardlink_common.losses import LOSSES
from wardlink_common.models.base import FoldModel
from wardlink_common.questions import trees as rules
from wardlink_common.questions.trees import TreeCells


@answers(TreeCells)
def tree_cells(question: TreeCells, site: Workspace) -> Floats:
    grove, patients = question.grove, site.patients(question.rows)
    purpose = f"trees {question.loss} {question.rows.digest} {grove.digest}"

    def residuals() -> tuple[Floats, Floats, Bytes]:
        scores = patients.scores(FoldModel(preprocessing=grove.preprocessing, scorer=grove.base))
        residual = -LOSSES[question.loss](patients.outcomes, scores[None])[1][0]
        expected = patients.outcomes.event - residual
        weight = expected if question.loss == "cox" else expected * (1 - expected)
        draws = site.randomness.uniform(purpose, grove.trees * len(patients) * 3, np.uint8)
        limit = rules.GRADIENT_LIMIT
        return np.clip(residual, -limit, limit), np.clip(weight, 0, limit), draws.reshape(grove.trees, -1, 3)

    binned = patients.binned(grove.preprocessing, grove.bins)
    slots = np.full((grove.trees, question.splits.column.shape[1] + 1), -1)
    slots.flat[question.open_nodes] = np.arange(len(question.open_nodes))
    node = np.take_along_axis(slots, question.splits.leaves(binned), axis=1)
    sample = site.cache.get(purpose, residuals)
    return _sum_cells(
        binned,
        node,
        *sample,
        grove.sample,
        rules.GRADIENT_STEP,
        question.columns,
        question.cuts,
        question.first_cells,
    )


@kernel
def _sum_cells(
    binned: Bytes,
    node: Integers,
    residual: Floats,
    weight: Floats,
    draws: Bytes,
    share: float,
    step: float,
    columns: NDArray[np.int16],
    cuts: NDArray[np.uint32],
    first_cells: Integers,
) -> Floats:
    sums = np.zeros((first_cells[-1], 3))
    sampled = columns.shape[1]
    for tree in range(node.shape[0]):
        for row in range(node.shape[1]):
            place = node[tree, row]
            if place < 0 or draws[tree, row, 0] >= 256 * share:
                continue
            rounded = np.floor(residual[row] / step + (draws[tree, row, 1] + 0.5) / 256) * step
            heft = np.floor(weight[row] / step + (draws[tree, row, 2] + 0.5) / 256) * step
            for slot in range(sampled):
                below = cuts[place, slot] & ((1 << binned[row, columns[place, slot]]) - 1)
                cell = first_cells[place * sampled + slot] + count_bits(below)
                sums[cell, 0] += 1
                sums[cell, 1] += rounded
                sums[cell, 2] += heft
    return sums
