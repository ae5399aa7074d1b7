"""The texture matrices' inner loops, over a region's runs. They hardly branch, since texture cannot be predicted."""

from typing import Any

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from wardlink_client.radiomics.processor import Levels
from wardlink_client.radiomics.region import STRIDE
from wardlink_common.arrays import Floats, Integers
from wardlink_common.jit import count_bits, kernel

BATCH = 2048  # keys that are made by vector code before they are counted one by one
Counts = NDArray[Any]


@kernel
def lay_out(levels: Levels, starts: Integers, lengths: Integers, grid: Levels) -> None:
    done = 0
    for run in range(len(starts)):
        start = starts[run]
        for k in range(lengths[run]):
            grid[index(start + k)] = levels[index(done + k)]
        done += lengths[run]


@kernel
def count_along(grid: Levels, starts: Integers, lengths: Integers, top: int, table: Counts) -> None:
    for run in range(len(starts)):
        before = repeats = np.int64(0)
        for i in range(starts[run], starts[run] + lengths[run]):
            level = np.int64(grid[index(i)])
            same = -np.int64(level == before)
            repeats = (repeats + 1) & same
            table[index(level), index(before + ((top + repeats - before) & same))] += 1
            before = level


@kernel
def count_across(
    grid: Levels,
    repeats: Levels,
    starts: Integers,
    lengths: Integers,
    offset: int,
    top: int,
    keys: Counts,
    table: Counts,
) -> None:
    cells, width, last, held = table.reshape(-1), np.uint16(table.shape[1]), np.uint16(top), 0
    piece = min(max(offset & -STRIDE, STRIDE), BATCH)  # vector code needs a piece not to depend on itself
    for run in range(len(starts)):
        start, stop = starts[run], starts[run] + lengths[run]
        while start < stop:
            length = min(piece, stop - start)
            for k in range((length + STRIDE - 1) & -STRIDE):
                level, before = grid[index(start + k)], grid[index(start + k - offset)]
                longer = np.uint16(repeats[index(start + k - offset)] + 1)
                repeats[index(start + k)] = longer if level == before else np.uint16(0)
                keys[index(held + k)] = level * width + (np.uint16(last + longer) if level == before else before)
            start += length
            held += length
            if held >= BATCH or run == len(starts) - 1:
                for k in range(held):
                    cells[keys[k]] += 1
                held = 0


@kernel
def compare_neighbours(
    grid: Levels,
    starts: Integers,
    lengths: Integers,
    offsets: Integers,
    alike: Levels,
    scratch: Counts,
    gaps: Floats,
    tallies: Floats,
) -> None:
    """Bit d of `alike` tells that the voxel offsets[d] earlier has the same level.

    Tallies[level, dependence, copy] are the voxels, and the sum of their distances from their neighbours' mean.
    Voxels take the four copies in turn, so that one sum need not wait for the last.
    """
    sums, keys, cells, done = scratch[0], scratch[1], tallies.reshape(-1), 0
    for run in range(len(starts)):
        start, rounded = starts[run], (lengths[run] + STRIDE - 1) & -STRIDE
        for k in range(rounded):
            sums[k] = alike[index(done + k)] = 0
        for direction in range(len(offsets)):
            offset, bit = offsets[direction], np.uint16(1 << direction)
            for k in range(rounded):
                level = grid[index(start + k)]
                before, after = grid[index(start + k - offset)], grid[index(start + k + offset)]
                # One word holds the neighbours' total level (18 bits), their number (5) and how many are alike (5).
                counts = np.uint16((before > 0) + (after > 0) + 32 * ((before == level) + (after == level)))
                sums[k] += np.uint16(before + after) + (counts << 18)
                alike[index(done + k)] |= bit if before == level else np.uint16(0)
        for k in range(rounded):
            level, total, number = grid[index(start + k)], np.int32(sums[k] & 0x3FFFF), np.int32(sums[k] >> 18 & 31)
            gaps[k] = abs(np.int32(level * number - total)) / max(number, np.int32(1))
            keys[k] = level * 256 + (sums[k] >> 23) * 8 + (k & 3) * 2
        for k in range(lengths[run]):
            cells[keys[k]] += 1
            cells[index(keys[k] + 1)] += gaps[k]
        done += lengths[run]


@kernel
def find_zones(
    grid: Levels,
    starts: Integers,
    lengths: Integers,
    offsets: Integers,
    alike: Levels,
    needed: Levels,
    recent: Counts,
    parents: Counts,
    levels: Levels,
    sizes: Counts,
) -> int:
    """Union-find in one sweep. Returns the number of zones, whose levels and sizes then begin those arrays.

    `recent` is a ring of the latest voxels' labels. A label's parent is never a later label.
    """
    ring, labels, done = len(recent) - 1, 0, 0
    for run in range(len(starts)):
        for i in range(starts[run], starts[run] + lengths[run]):
            links: Any = np.int64(needed[alike[index(done)]])
            done += 1
            if links == 0:
                label: Any = labels
                parents[index(labels)] = labels
                levels[index(labels)], sizes[index(labels)] = grid[index(i)], 0
                labels += 1
            else:
                label = recent[index((i - offsets[index(count_bits((links & -links) - 1))]) & ring)]
                links &= links - 1
                while links:
                    other = recent[index((i - offsets[index(count_bits((links & -links) - 1))]) & ring)]
                    links &= links - 1
                    while parents[index(label)] != label:
                        parents[index(label)] = parents[parents[index(label)]]
                        label = parents[index(label)]
                    while parents[other] != other:
                        parents[other] = parents[parents[other]]
                        other = parents[other]
                    label, later = min(label, np.int64(other)), max(label, np.int64(other))
                    parents[index(later)] = label
            recent[index(i & ring)] = label
            sizes[index(label)] += 1
    for label in range(labels - 1, -1, -1):
        sizes[parents[index(label)]] += sizes[index(label)] * (parents[index(label)] != label)
    zones = 0
    for label in range(labels):
        levels[index(zones)], sizes[index(zones)] = levels[label], sizes[label]
        zones += parents[label] == label
    return zones
