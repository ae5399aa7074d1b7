"""The passes over voxels, by compiled loops."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardlink_client.radiomics import filter_kernels, texture_kernels
from wardlink_client.radiomics.pool import Pool
from wardlink_client.radiomics.processor import Levels, Neighbourhoods
from wardlink_client.radiomics.region import STRIDE, Box, Region
from wardlink_common.arrays import Floats, Integers, Singles


class Cpu:
    def __init__(self, region: Region) -> None:
        self.region = region
        self._empty = Pool().empty

    def put(self, array: NDArray[Any]) -> NDArray[Any]:
        return np.require(array, requirements=["C", "W"])  # a read-only array would be compiled for anew

    def get(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def add(self, total: Singles | None, box: Singles, scale: float) -> Singles:
        if total is None:
            total = self._empty((self.region.count,), np.float32)
            total.fill(0)
        starts = self.region.corners @ box.strides // box.itemsize
        filter_kernels.add_runs(box.ravel(), starts, self.region.lengths, float(scale), total)
        return total

    def convolve(
        self, source: NDArray[Any], taps: NDArray[Any], stride: int, starts: Integers, lengths: Integers
    ) -> NDArray[Any]:
        out = self._empty((lengths.sum(),), taps.dtype)
        filter_kernels.convolve(source, taps, stride, starts, lengths, out)
        return out

    def recurse(self, source: NDArray[Any], window: Box, axis: int, weights: Floats, keep: slice) -> NDArray[Any]:
        part = source[window]
        out = self._empty((*part.shape[:axis], keep.stop - keep.start, *part.shape[axis + 1 :]), np.float32)
        order = [[1, 0, 2], [0, 1, 2], [0, 2, 1]][axis]  # sheets, steps, lanes
        source_strides, out_strides = (np.array(array.strides) // array.itemsize for array in (source, out))
        corner = source_strides @ [side.start or 0 for side in window]
        filter_kernels.recurse(
            source.ravel()[corner:],
            np.array(part.shape)[order],
            source_strides[order],
            weights,
            int(keep.start),
            int(keep.stop),
            out.ravel(),
            out_strides[order],
            _on_cache_lines(4, (part.shape[axis] + 5) * filter_kernels.LANES),
        )
        return out

    def lay_out(self, levels: Levels) -> tuple[Levels, Levels]:
        """With room for the lengths of runs."""
        grid, repeats = self._empty((2, len(self.region.padded)), np.uint16)
        grid.fill(0)
        texture_kernels.lay_out(levels, self.region.starts, self.region.lengths, grid)
        return grid, repeats

    def steps(self, grid: tuple[Levels, Levels], offset: int, top: int) -> NDArray[Any]:
        region = self.region
        table = np.zeros((top + 1, top + max(region.shape)), np.uint32)
        if offset == 1:
            texture_kernels.count_along(grid[0], region.starts, region.lengths, top, table)
        else:
            keys = np.empty(2 * texture_kernels.BATCH, np.uint32)
            texture_kernels.count_across(*grid, region.starts, region.lengths, offset, top, keys, table)
        return table

    def neighbourhoods(self, grid: tuple[Levels, Levels], top: int) -> Neighbourhoods:
        region = self.region
        runs = region.starts, region.lengths, region.offsets
        alike = self._empty((region.count + STRIDE,), np.uint16)
        tallies = np.zeros((top + 1, 32, 4, 2))
        scratch = np.empty((2, region.shape[2] + STRIDE), np.uint32), np.empty(region.shape[2] + STRIDE)
        texture_kernels.compare_neighbours(grid[0], *runs, alike, *scratch, tallies)

        # Not from the pool: there are far fewer labels than voxels, and pages that stay untouched cost nothing.
        parents, sizes = np.empty((2, region.count + 1), np.uint32)
        levels = np.empty(region.count + 1, np.uint16)
        recent = np.empty(2 ** int(region.offsets.max(initial=0)).bit_length(), np.uint32)
        needed = _needed_links(region.directions.tobytes())
        zones = texture_kernels.find_zones(grid[0], *runs, alike, needed, recent, parents, levels, sizes)
        return Neighbourhoods(
            tallies[:, :27, :, 0].sum(axis=2).astype(np.int64),
            tallies[..., 1].sum(axis=(1, 2)),
            levels[:zones],
            sizes[:zones],
        )


def _on_cache_lines(rows: int, columns: int) -> Floats:
    """Zeros that vector instructions can load without crossing from one line to the next."""
    room = np.zeros(rows * columns + 8)
    return room[-room.ctypes.data % 64 // 8 :][: rows * columns].reshape(rows, columns)


@cache
def _needed_links(directions: bytes) -> NDArray[np.uint16]:
    """For each set of earlier neighbours, as bits, one of each group that touch: those are in one zone already."""
    moves = np.frombuffer(directions, np.int64).reshape(-1, 3)
    touching = (np.abs(moves[:, None] - moves).max(axis=2, initial=0) <= 1) @ (1 << np.arange(len(moves)))
    spread = np.zeros(1, np.uint16)  # [set]: all that touch one of the set
    for neighbours in touching:
        spread = np.append(spread, spread | np.uint16(neighbours))
    left = np.arange(len(spread), dtype=np.uint16)
    needed = np.zeros_like(left)
    while left.any():
        group = left & -left
        needed |= group
        for _ in moves:
            group = spread[group] & left
        left &= ~group
    return needed
