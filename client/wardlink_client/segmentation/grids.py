"""Arrays of voxels: coarse copies, and morphology in millimetres."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage

from wardlink_common.arrays import Flags, Floats, Integers, Singles

_SLAB = 2**20  # voxels at a time: fresh memory for a whole scan costs more than the arithmetic
_WHOLE_RADIUS = 2**14  # squared distances are counted in these parts of the squared radius, so they fit 16 bits


def block_factors(spacing: Floats, wanted: float) -> Integers:
    """How many voxels along each axis make a block about `wanted` mm a side."""
    return np.asarray(np.maximum(1, np.rint(wanted / spacing)), np.int64)


def slabs(shape: tuple[int, ...], factors: Integers) -> Iterator[tuple[slice, slice]]:
    """A few layers of blocks at a time, and the slices that they cover."""
    layers = max(1, _SLAB // (factors[0] * shape[1] * shape[2]))
    for first in range(0, -(-shape[0] // factors[0]), layers):
        yield slice(first, first + layers), slice(first * factors[0], (first + layers) * factors[0])


def block_means(values: NDArray[Any], factors: Integers) -> Singles:
    """The last block along an axis may be short."""
    means = np.empty(-(-np.array(values.shape) // factors), np.float32)
    for coarse, fine in slabs(values.shape, factors):
        means[coarse] = _slab_means(values[fine], factors)
    return means


def _slab_means(values: NDArray[Any], factors: Integers) -> Singles:
    for axis, factor in enumerate(factors):
        along = values.swapaxes(axis, 0)
        sums = along[::factor].astype(np.float32)
        for offset in range(1, factor):
            part = along[offset::factor]
            sums[: len(part)] += part
        sums[:-1] /= factor
        sums[-1] /= (len(along) - 1) % factor + 1
        values = sums.swapaxes(0, axis)
    return values


def spread_blocks(blocks: NDArray[Any], factors: Integers, shape: tuple[int, ...]) -> NDArray[Any]:
    """Each block's value for all its voxels."""
    for axis in (2, 1, 0):
        blocks = blocks.repeat(factors[axis], axis)
    return blocks[: shape[0], : shape[1], : shape[2]]


def distance_from(mask: Flags, spacing: Floats) -> Singles:
    """Millimetres from each voxel to the mask. ITK's transform is several times faster than SciPy's."""
    image = sitk.GetImageFromArray(mask.astype(np.uint8))
    image.SetSpacing(spacing[::-1].tolist())
    signed = sitk.SignedMaurerDistanceMap(image, squaredDistance=False, useImageSpacing=True)
    return np.asarray(np.maximum(sitk.GetArrayViewFromImage(signed), 0))


def dilate(mask: Flags, spacing: Floats, radius: float) -> Flags:
    """All within `radius` mm of the mask. The squared distance is a sum over axes, so each is minimised in turn."""
    squared = ~mask * np.uint16(_WHOLE_RADIUS + 1)
    for axis, step in enumerate(spacing):
        source = squared.swapaxes(axis, 0).copy()
        nearest = source.copy()
        for shift in range(1, min(int(radius / step) + 1, len(source))):
            further = source + np.uint16(_WHOLE_RADIUS * (shift * step / radius) ** 2)
            np.minimum(nearest[shift:], further[:-shift], out=nearest[shift:])
            np.minimum(nearest[:-shift], further[shift:], out=nearest[:-shift])
        squared = nearest.swapaxes(0, axis)
    return np.less_equal(squared, _WHOLE_RADIUS, order="C")


def erode(mask: Flags, spacing: Floats, radius: float) -> Flags:
    """The centres of the balls of this radius that lie wholly in the mask."""
    return ~dilate(~np.pad(mask, 1), spacing, radius)[1:-1, 1:-1, 1:-1]


def close(mask: Flags, spacing: Floats, radius: float) -> Flags:
    """Fill wherever a ball of this radius cannot reach from outside."""
    margins = np.ceil(radius / spacing).astype(int)
    padded = np.pad(mask, [(margin, margin) for margin in margins])
    closed = ~dilate(~dilate(padded, spacing, radius), spacing, radius)
    return closed[tuple(slice(margin, -margin) for margin in margins)]


def label_by_size(mask: Flags) -> tuple[NDArray[Any], Integers]:
    """Connected parts, numbered from the largest, and their sizes in that order."""
    labels, count = ndimage.label(mask)
    sizes = np.bincount(labels.ravel(), minlength=count + 1)[1:]
    order = np.argsort(-sizes, kind="stable")
    return np.concatenate([[0], np.argsort(order) + 1]).astype(np.int32)[labels], sizes[order]
