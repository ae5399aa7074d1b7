"""One undecimated level of the coif1 wavelet, with the image taken as periodic."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardlink_client.images.boxes import Box
from wardlink_client.radiomics.processor import Held, Processor
from wardlink_common.arrays import Integers

_LOW = np.array(
    [
        -0.015655728135791993,
        -0.07273261951252645,
        0.3848648468648578,
        0.8525720202116004,
        0.3378976624574818,
        -0.07273261951252645,
    ]
)
# PyWavelets filters single-precision images in single precision, with taps that were rounded before they were scaled.
_LOW_SINGLE = (_LOW / np.sqrt(2)).astype(np.float32) * np.float32(np.sqrt(2))
_BEFORE, _AFTER = 2, 3


class Wavelet:
    """The bands' values in a region. A band's letters follow `axes`."""

    def __init__(self, voxels: NDArray[Any], axes: str, processor: Processor) -> None:
        self._processor, region = processor, processor.region
        low = _LOW_SINGLE if voxels.dtype == np.float32 else _LOW
        self._taps = {"L": low, "H": low[::-1] * np.array([-1, 1, -1, 1, -1, 1], low.dtype)}
        self._axes = ["zyx".index(name) for name in axes]
        block = _periodic_block(voxels, region.box, self._axes)
        self._shape = block.shape
        self._block = processor.put(np.ascontiguousarray(block, np.result_type(block, np.float32)).ravel())
        self._strides = np.array([block.shape[1] * block.shape[2], block.shape[2], 1])
        self._seams = [side.stop == size and size % 2 == 0 for side, size in zip(region.box, voxels.shape, strict=True)]

    def shared_passes(self, first_letters: str) -> Held:
        """All passes but the last, which two bands have in common."""
        passed = self._block
        for letter, axis in zip(first_letters, self._axes, strict=False):
            length = len(passed) - (_BEFORE + _AFTER) * self._strides[axis]
            passed = self._filter(passed, letter, axis, np.array([0]), np.array([length]))
        return passed

    def band(self, passed: Held, last_letter: str) -> NDArray[Any]:
        region = self._processor.region
        runs = region.corners @ self._strides, region.lengths
        return self._processor.get(self._filter(passed, last_letter, self._axes[-1], *runs))

    def _filter(self, source: Held, letter: str, axis: int, starts: Integers, lengths: Integers) -> Held:
        stride, taps = int(self._strides[axis]), self._taps[letter]
        out = self._processor.convolve(source, taps, stride, starts, lengths)
        if self._seams[axis]:
            # PyWavelets adds the terms of an axis's last voxel in another order. In a flat border a high band is
            # rounding error about zero, which is a bin edge, so that order decides the level.
            period = stride * self._shape[axis]
            firsts = np.arange(stride * (self._processor.region.shape[axis] - 1), len(source), period)
            places = (firsts[:, None] + np.arange(stride)).ravel()
            runs = np.searchsorted(starts, places, side="right") - 1
            wanted = (runs >= 0) & (places < (starts + lengths)[runs])
            places, ranks = places[wanted], (places + (np.cumsum(lengths) - lengths - starts)[runs])[wanted]
            terms = [self._processor.get(source[places + (5 - j) * stride]) * taps[j] for j in (2, 1, 0, 3, 4, 5)]
            out[ranks] = self._processor.put(np.cumsum(terms, axis=0)[-1])
        return out


def _periodic_block(voxels: NDArray[Any], box: Box, axes: list[int]) -> NDArray[Any]:
    """The box, and as far beyond it along the axes as the taps reach."""
    reach = [slice(side.start - _BEFORE, side.stop + _AFTER) if at in axes else side for at, side in enumerate(box)]
    wrapped = [at for at in range(3) if reach[at].start < 0 or reach[at].stop > voxels.shape[at]]
    block = voxels[tuple(slice(None) if at in wrapped else reach[at] for at in range(3))]
    for at in wrapped:
        size = voxels.shape[at]  # an axis of odd length first gains a copy of its first voxel
        block = block.take(np.arange(reach[at].start, reach[at].stop) % (size + size % 2) % size, at)
    return block
