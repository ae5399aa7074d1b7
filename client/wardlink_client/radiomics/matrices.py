"""The five texture matrices of one image, over the levels that occur in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardlink_client.radiomics.processor import Levels, Processor
from wardlink_common.arrays import Floats, Integers


@dataclass(frozen=True)
class Matrices:
    levels: Integers
    voxels: Integers  # [level]
    pairs: Floats  # [direction, level, level], symmetric
    runs: Floats  # [direction, level, length - 1]
    zones: Floats  # [level, place in zone_sizes]
    zone_sizes: Integers
    dependence: Floats  # [level, neighbours of that level]
    differences: Floats  # [level]


def texture_matrices(levels: Levels, processor: Processor) -> Matrices:
    top = int(levels.max())
    grid = processor.lay_out(levels)
    around = processor.neighbourhoods(grid, top)
    voxels = around.dependence.sum(axis=1)
    present = np.flatnonzero(voxels)

    offsets = processor.region.offsets
    pairs = np.empty((len(offsets), len(present), len(present)))
    at_least = np.zeros((len(offsets), len(present), max(processor.region.shape) + 1))  # runs of each length or more
    at_least[:, :, 0] = voxels[present]
    for direction, offset in enumerate(offsets):
        table = processor.steps(grid, int(offset), top)[present]
        repeats = table[:, top + 1 :].sum(axis=1)
        unlike = table[:, present]
        pairs[direction] = unlike + unlike.T + np.diag(2 * repeats)
        at_least[direction, :, 0] -= repeats
        at_least[direction, :, 1:-1] = table[:, top + 1 :]
    longest = np.count_nonzero(at_least.any(axis=(0, 1)))
    runs = at_least[:, :, :longest] - at_least[:, :, 1 : longest + 1]

    zones, sizes = _zone_matrix(around.zone_levels, around.zone_sizes, top)
    dependence = around.dependence[present].astype(float)
    return Matrices(
        present, voxels[present], pairs, runs, zones[present], sizes, dependence, around.differences[present]
    )


def _zone_matrix(levels: NDArray[Any], sizes: NDArray[Any], top: int) -> tuple[Floats, Integers]:
    occurs = np.zeros(sizes.max() + 1, bool)
    occurs[sizes] = True
    distinct = np.flatnonzero(occurs)
    row_starts = np.empty(len(occurs), np.int64)
    row_starts[distinct] = np.arange(len(distinct)) * (top + 1)
    counts = np.bincount(row_starts.take(sizes) + levels, minlength=len(distinct) * (top + 1))
    return counts.reshape(-1, top + 1).T.astype(float), distinct
