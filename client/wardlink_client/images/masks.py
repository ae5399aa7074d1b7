"""Masks, checked against their image in physical space."""

import numpy as np
import SimpleITK as sitk

from wardlink_client.images.grids import describe, is_unplaced, on_grid_of, steps, without_single_axes
from wardlink_client.images.reading import ImageSource, load, name_of
from wardlink_common.arrays import Flags
from wardlink_common.errors import DataError

_ROUNDING = 0.1  # of a voxel, anywhere in the mask
_WHITES = (255, 65535)
_CHOOSE = "Choose one with 'label' (--label)."


def read_mask(source: ImageSource, image: sitk.Image) -> sitk.Image:
    """The mask on the image's own grid, with the file's labels. Axes are reordered, flipped and padded, and no more."""
    mask = without_single_axes(load(source, labels=True), image.GetDimension())
    if mask.GetDimension() == image.GetDimension():
        if (aligned := _same_voxels(mask, image)) is not None:
            return aligned
        if mask.GetSize() == image.GetSize() and (is_unplaced(mask) or is_unplaced(image)):
            return on_grid_of(image, sitk.GetArrayViewFromImage(mask))
    raise DataError(
        f"{name_of(source, 'mask')} does not lie on the image's voxels. Check that it belongs to this image.\n"
        f"  image: {describe(image)}\n  mask:  {describe(mask)}"
    )


def _same_voxels(mask: sitk.Image, image: sitk.Image) -> sitk.Image | None:
    # A mask's index i is the image's index turn @ i + shift.
    turn = np.linalg.solve(steps(image), steps(mask))
    shift = np.linalg.solve(steps(image), np.subtract(mask.GetOrigin(), image.GetOrigin()))
    whole_turn, whole_shift = np.rint(turn).astype(int), np.rint(shift).astype(int)
    last = np.array(mask.GetSize()) - 1
    error = np.abs(turn - whole_turn) @ last + np.abs(shift - whole_shift)
    if error.max() > _ROUNDING or not np.array_equal(whole_turn @ whole_turn.T, np.eye(len(turn))):
        return None
    low, high = np.sort([whole_shift, whole_turn @ last + whole_shift], axis=0)
    after = np.array(image.GetSize()) - 1 - high
    partial = low.any() or after.any()
    if min(low.min(), after.min()) < 0 or (partial and (is_unplaced(mask) or is_unplaced(image))):
        return None
    voxels = sitk.GetArrayViewFromImage(mask).T.transpose(np.abs(whole_turn).argmax(axis=1))
    voxels = np.flip(voxels, tuple(np.flatnonzero(whole_turn.sum(axis=1) < 0))).T
    return on_grid_of(image, np.pad(voxels, np.column_stack([low, after])[::-1]) if partial else voxels)


def region_of(mask: sitk.Image, label: int | None = None, name: str = "The mask", remedy: str = _CHOOSE) -> Flags:
    """The voxels with the label. With none named, a mask must hold one value beside zero, whatever it is."""
    voxels = sitk.GetArrayViewFromImage(mask)
    marked: Flags = voxels != 0
    values = voxels[marked]
    if not np.isfinite(values).all():
        raise DataError(f"{name} holds values that are not numbers.")
    if not values.size:
        return marked
    value = float(values[0])
    # Picture editors and converters store "yes" as white, or as a fraction. Any other number is a label of its own.
    if values.min() == values.max() and (label is None or (label == 1 and (value in _WHITES or value % 1))):
        return marked
    if label is not None:
        return np.asarray(voxels == label)
    found = np.unique(values)
    listed = ", ".join(f"{value:g}" for value in found[:12]) + (f", ... ({len(found)} values)" * (len(found) > 12))
    raise DataError(f"{name} holds several labels: {listed}. {remedy}")
