"""Arrays of voxels: coarse copies, boxes and morphology in millimetres."""

from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage

from wardlink_common.arrays import Flags, Floats, Integers, Singles

Box = tuple[slice, ...]


def block_factors(spacing: Floats, wanted: float) -> Integers:
    """How many voxels along each axis make a block about `wanted` mm a side."""
    return np.asarray(np.maximum(1, np.rint(wanted / spacing)), np.int64)


def block_means(values: NDArray[Any], factors: Integers) -> Singles:
    """The last block along an axis may be short."""
    for axis, factor in enumerate(factors):
        along = np.moveaxis(values, axis, 0)
        sums = along[::factor].astype(np.float32)
        for offset in range(1, factor):
            part = along[offset::factor]
            sums[: len(part)] += part
        sums[:-1] /= factor
        sums[-1] /= (len(along) - 1) % factor + 1
        values = np.moveaxis(sums, 0, axis)
    return values


def spread_blocks(blocks: NDArray[Any], factors: Integers, shape: tuple[int, ...]) -> NDArray[Any]:
    """Each block's value for all its voxels."""
    for axis in (2, 1, 0):
        blocks = blocks.repeat(factors[axis], axis)
    return blocks[: shape[0], : shape[1], : shape[2]]


def bounding_box(mask: NDArray[Any], margin: Integers | int = 0) -> Box:
    """The whole array if the mask is empty."""
    front = np.asarray(mask.any(0))
    extents = map(np.asarray, (mask.any((1, 2)), front.any(1), front.any(0)))
    box = []
    for used, extra in zip(extents, np.broadcast_to(margin, 3), strict=True):
        box.append(slice(max(0, used.argmax() - extra), min(len(used), len(used) - used[::-1].argmax() + extra)))
    return tuple(box)


def distance_from(mask: Flags, spacing: Floats) -> Singles:
    """Millimetres from each voxel to the mask. ITK's transform is several times faster than SciPy's."""
    image = sitk.GetImageFromArray(mask.astype(np.uint8))
    image.SetSpacing(spacing[::-1].tolist())
    signed = sitk.SignedMaurerDistanceMap(image, squaredDistance=False, useImageSpacing=True)
    return np.asarray(np.maximum(sitk.GetArrayViewFromImage(signed), 0))


def close(mask: Flags, spacing: Floats, radius: float) -> Flags:
    """Fill wherever a ball of this radius cannot reach from outside."""
    margins = np.ceil(radius / spacing).astype(int) + 1
    padded = np.pad(mask, [(margin, margin) for margin in margins])
    closed = distance_from(distance_from(padded, spacing) > radius, spacing) > radius
    return np.asarray(closed[tuple(slice(margin, -margin) for margin in margins)] | mask)


def label_by_size(mask: Flags) -> tuple[NDArray[Any], Integers]:
    """Connected parts, numbered from the largest, and their sizes in that order."""
    labels, count = ndimage.label(mask)
    sizes = np.bincount(labels.ravel(), minlength=count + 1)[1:]
    order = np.argsort(-sizes, kind="stable")
    return np.concatenate([[0], np.argsort(order) + 1]).astype(np.int32)[labels], sizes[order]
