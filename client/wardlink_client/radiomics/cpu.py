"""The passes over voxels, by compiled loops."""

import math
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardlink_client.radiomics import filter_kernels, texture_kernels
from wardlink_client.radiomics.pool import Pool
from wardlink_client.radiomics.processor import Levels, Neighbourhoods, Pass
from wardlink_client.radiomics.region import STRIDE, Region
from wardlink_common.arrays import Floats, Integers, Singles

_PIECE = 2**16  # voxels, which stay in a core's own cache from one pass to the next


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

    def recurse(self, source: NDArray[Any], passes: list[Pass]) -> NDArray[Any]:
        tiles = _on_cache_lines(4, (max(source.shape) + 5) * filter_kernels.LANES)
        for across_slices, group in groupby(passes, lambda each: each.axis == 0):
            source = self._in_pieces(source, list(group), int(across_slices), tiles)
        return source

    def _in_pieces(self, source: NDArray[Any], passes: list[Pass], cut: int, tiles: Floats) -> NDArray[Any]:
        """The source is cut along an axis that none of the passes follows."""

        def filtered(piece: NDArray[Any]) -> NDArray[Any]:
            piece = np.ascontiguousarray(piece)
            for each in passes:
                out = self._empty(_shape_after(piece.shape, [each]), np.float32)
                _one_pass(piece, each, out, tiles)
                piece = out
            return piece

        count = source.shape[cut]
        thickness = max(1, _PIECE * count // source.size)
        if thickness >= count:
            return filtered(source)
        whole = self._empty(_shape_after(source.shape, passes), np.float32)
        for first in range(0, count, thickness):
            where = (*[slice(None)] * cut, slice(first, first + thickness))
            whole[where] = filtered(source[where])
        return whole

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


def _shape_after(shape: tuple[int, ...], passes: list[Pass]) -> tuple[int, ...]:
    kept = {each.axis: each.keep.stop - each.keep.start for each in passes}
    return tuple(kept.get(axis, size) for axis, size in enumerate(shape))


def _one_pass(source: NDArray[Any], along: Pass, out: Singles, tiles: Floats) -> None:
    def layout(array: NDArray[Any]) -> tuple[Integers, Integers]:
        """The numbers of sheets, steps and lanes, and their strides."""
        before, steps = math.prod(array.shape[: along.axis]), array.shape[along.axis]
        after = array.size // (before * steps)
        if along.axis == 2:
            return np.array([1, steps, before]), np.array([0, 1, steps])
        return np.array([before, steps, after]), np.array([steps * after, after, 1])

    first, stop = int(along.keep.start), int(along.keep.stop)
    room = 4 * (source.shape[along.axis] + 5) * filter_kernels.LANES
    tiles = tiles.ravel()[:room].reshape(4, -1)
    filter_kernels.recurse(
        source.ravel(), *layout(source), along.weights, first, stop, out.ravel(), layout(out)[1], tiles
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
