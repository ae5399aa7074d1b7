"""A region as runs of voxels along x, and its layout for counting neighbours. A 2D image is a volume of one slice."""

from functools import cached_property
from itertools import product

import numpy as np

from wardlink_client.images.boxes import bounding_box
from wardlink_common.arrays import Flags, Integers

# Kernels round a run's length up to this, so that vector instructions do all of it. Buffers have room for that.
STRIDE = 32


class Region:
    """Values of the region's voxels are kept in one vector, in the order of the runs."""

    def __init__(self, inside: Flags, spacing: tuple[float, ...], slice_axis: str | None = None) -> None:
        self.dimensions = inside.ndim
        self.spacing = np.array((1.0, *spacing)[-3:])
        inside = inside.reshape(-1, *inside.shape[-2:])
        self.box = bounding_box(inside)
        self.inside = inside[self.box]
        depth, height, width = self.shape = self.inside.shape

        # With an empty column, row and slice between any two borders, each neighbour is at a fixed offset.
        self.strides = np.array([(height + 1) * (width + 1), width + 1, 1])
        margin = int(self.strides[1:].sum() + self.strides[0] * (depth > 1))
        self.padded = np.zeros(2 * margin + depth * self.strides[0] + STRIDE, bool)
        self.padded[margin:][: depth * self.strides[0]].reshape(depth, height + 1, -1)[:, :-1, :-1] = self.inside
        changes = np.flatnonzero(self.padded[1:] != self.padded[:-1]) + 1
        self.starts, self.lengths = changes[::2].copy(), changes[1::2] - changes[::2]
        self.corners = np.column_stack(np.unravel_index(self.starts - margin, (depth, height + 1, width + 1)))
        self.count = int(self.lengths.sum())

        free = [size > 1 and axis != slice_axis for axis, size in zip("zyx", self.shape, strict=True)]
        moves = product(*[(-1, 0, 1) if is_free else (0,) for is_free in free])
        self.directions = np.array([move for move in moves if move > (0, 0, 0)], np.int64).reshape(-1, 3)
        self.offsets: Integers = self.directions @ self.strides

    @cached_property
    def lined(self) -> Flags:
        """For each direction, whether any line meets the region twice."""
        voxels, base = np.argwhere(self.inside), 2 * max(self.shape)
        found = []
        for move in self.directions:
            crossings = voxels - np.outer(voxels[:, np.flatnonzero(move)[0]], move)
            found.append(not np.diff(np.sort(crossings @ [base**2, base, 1])).all())
        return np.array(found, np.bool_)
