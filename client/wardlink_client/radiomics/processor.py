"""The passes over voxels, which a CPU or a GPU can make. All else in an extraction is the same for both."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from wardlink_client.radiomics.region import Region
from wardlink_common.arrays import Floats, Integers

Held = Any  # an array in the processor's own memory
Levels = NDArray[np.uint16]


class Pass(NamedTuple):
    """A `deriche.recursion` along one axis, and the part of that axis that is wanted afterwards."""

    axis: int
    weights: Floats
    keep: slice


@dataclass(frozen=True)
class Neighbourhoods:
    dependence: Integers  # [level, number of neighbours of that level]: voxels
    differences: Floats  # [level]: the sum of |level - mean of the neighbours|
    zone_levels: NDArray[Any]
    zone_sizes: NDArray[Any]


class Processor(Protocol):
    """For one region. `top` is the highest level, and level 0 is outside the region."""

    region: Region

    def put(self, array: NDArray[Any]) -> Held: ...

    def get(self, array: Held) -> NDArray[Any]: ...

    def add(self, total: Held | None, box: Held, scale: float) -> Held:
        """The total so far plus `scale` times the region's values in its box, rounded once to single precision."""

    def convolve(self, source: Held, taps: NDArray[Any], stride: int, starts: Integers, lengths: Integers) -> Held:
        """For each i of the runs, the sum of taps[j] * source[i + (5 - j) * stride], in order of j."""

    def recurse(self, source: Held, passes: list[Pass]) -> Held:
        """One after another, each rounded to single precision."""

    def lay_out(self, levels: Levels) -> Held:
        """The levels in the places of `region.padded`."""

    def steps(self, grid: Held, offset: int, top: int) -> NDArray[Any]:
        """Voxels by level (rows) and by what lies `offset` before them.

        That is the column of its level where this differs, and column top + k for the voxel after k of its own level.
        """

    def neighbourhoods(self, grid: Held, top: int) -> Neighbourhoods: ...
