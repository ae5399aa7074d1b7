"""Where an image's voxels lie."""

from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from wardlink_common.arrays import Floats

_UNPLACED = "wardlink_unplaced"


def steps(image: sitk.Image) -> Floats:
    """Column i is the physical move of one step along the image's axis i."""
    count = image.GetDimension()
    return np.asarray(np.reshape(image.GetDirection(), (count, count)) * image.GetSpacing())


def on_grid_of(image: sitk.Image, voxels: NDArray[Any]) -> sitk.Image:
    result: sitk.Image = sitk.GetImageFromArray(voxels)
    result.CopyInformation(image)
    return result


def unplaced(pixels: NDArray[Any], spacing: tuple[float, ...] = (1.0, 1.0)) -> sitk.Image:
    """A picture whose file gives it no position in the patient."""
    image: sitk.Image = sitk.GetImageFromArray(pixels, isVector=pixels.ndim == 3)
    image.SetSpacing(spacing)
    image.SetMetaData(_UNPLACED, "yes")
    return image


def is_unplaced(image: sitk.Image) -> bool:
    return bool(image.HasMetaDataKey(_UNPLACED))


def without_single_axes(image: sitk.Image, dimensions: int = 2) -> sitk.Image:
    """A 1 x N x N volume becomes a 2D image, and a series of one volume becomes that volume."""
    while image.GetDimension() > dimensions and 1 in image.GetSize():
        count = image.GetDimension()
        single = max(axis for axis in range(count) if image.GetSize()[axis] == 1)
        direction = np.reshape(image.GetDirection(), (count, count))
        across = int(np.abs(direction[:, single]).argmax())
        smaller = sitk.GetImageFromArray(sitk.GetArrayViewFromImage(image).squeeze(count - 1 - single), isVector=False)
        smaller.SetSpacing(np.delete(image.GetSpacing(), single).tolist())
        smaller.SetOrigin(np.delete(image.GetOrigin(), across).tolist())
        smaller.SetDirection(np.delete(np.delete(direction, single, 1), across, 0).ravel().tolist())
        image = smaller
    return image


def describe(image: sitk.Image) -> str:
    def listed(values: tuple[float, ...]) -> str:
        return "(" + ", ".join(f"{value + 0:.6g}" for value in values) + ")"

    return (
        f"size {listed(image.GetSize())}, spacing {listed(image.GetSpacing())}, "
        f"origin {listed(image.GetOrigin())}, direction {listed(image.GetDirection())}"
    )
