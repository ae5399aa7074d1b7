"""The Laplacian of a Gaussian, with sigma in mm, normalised across scale and in single precision, as in ITK."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardlink_client.images.boxes import Box
from wardlink_client.radiomics.deriche import ORDER, recursion
from wardlink_client.radiomics.processor import Pass, Processor
from wardlink_client.radiomics.region import Region

_REACH = 27  # sigmas, by which the filter's response has fallen below double precision


def _axes(region: Region) -> tuple[int, ...]:
    return (2, 1, 0)[: region.dimensions]


def fits(shape: tuple[int, ...], region: Region, sigma: float) -> bool:
    return all(shape[axis] >= max(ORDER, math.ceil(sigma / region.spacing[axis]) + 1) for axis in _axes(region))


def _surroundings(box: Box, region: Region, sigma: float) -> Box:
    reaches = np.ceil(_REACH * sigma / region.spacing).astype(int) + ORDER
    return tuple(slice(max(side.start - far, 0), side.stop + far) for side, far in zip(box, reaches, strict=True))


class Laplacian:
    def __init__(self, voxels: NDArray[Any], largest_sigma: float, processor: Processor) -> None:
        self._processor, region = processor, processor.region
        around = _surroundings(region.box, region, largest_sigma)
        self._box = _within(region.box, around)
        self._voxels = processor.put(np.ascontiguousarray(voxels[around], np.result_type(voxels, np.float32)))

    def values(self, sigma: float) -> NDArray[Any]:
        """In the region. Each pass keeps only the region's extent along its axis, so later ones have less to do."""
        region, processor = self._processor.region, self._processor
        around = _surroundings(self._box, region, sigma)
        box = _within(self._box, around)
        total = None
        for derived in _axes(region):
            passes = [
                Pass(axis, recursion(sigma, region.spacing[axis], derivative=axis == derived), box[axis])
                for axis in sorted(_axes(region), key=lambda axis: axis != derived)
            ]
            passed = processor.recurse(self._voxels[around], passes)
            total = processor.add(total, passed, 1 / (region.spacing[derived] * region.spacing[derived]))
        return processor.get(total)


def _within(box: Box, outer: Box) -> Box:
    return tuple(slice(side.start - at.start, side.stop - at.start) for side, at in zip(box, outer, strict=True))
