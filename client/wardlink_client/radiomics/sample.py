"""The values of one image in the region."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardlink_common.arrays import Floats
from wardlink_common.jit import kernel


@dataclass(frozen=True)
class Sample:
    """A value for each voxel. Or else the distinct values, how often each occurs, and which of them each voxel has."""

    values: NDArray[Any]
    counts: Floats | None = None
    codes: NDArray[np.uint16] | None = None

    @cached_property
    def limits(self) -> tuple[Any, Any]:
        return self.values.min(), self.values.max()


def sample_of(values: NDArray[Any]) -> Sample:
    """Whole numbers are few, so the point filters, bins and statistics need to treat each only once."""
    if values.dtype.kind == "f" or int(values.max()) - int(values.min()) >= 2**16:
        return Sample(values if values.dtype == np.float32 else values.astype(np.float64))
    low = values.min()
    above_low = np.subtract(values, low, dtype=np.uint16, casting="unsafe")
    counts = np.zeros(int(above_low.max()) + 1)
    _count(above_low, counts)
    present = np.flatnonzero(counts)
    return Sample(present + float(low), counts[present], look_up(np.cumsum(counts > 0) - 1, above_low))


def look_up(table: NDArray[Any], codes: NDArray[np.uint16]) -> NDArray[np.uint16]:
    """numpy would first widen the codes to 64 bits."""
    found = np.empty_like(codes)
    _look_up(table.astype(np.uint16), codes, found)
    return found


@kernel
def _look_up(table: NDArray[np.uint16], codes: NDArray[np.uint16], found: NDArray[np.uint16]) -> None:
    for i in range(len(codes)):
        found[i] = table[codes[i]]


@kernel
def _count(codes: NDArray[np.uint16], counts: Floats) -> None:
    for code in codes:
        counts[code] += 1
