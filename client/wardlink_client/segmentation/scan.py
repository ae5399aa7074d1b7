"""A CT turned to one standard orientation, and the way back."""

from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from wardlink_client.images import ImageSource, read_image, read_mask, region_of
from wardlink_client.images.grids import on_grid_of
from wardlink_client.images.reading import name_of
from wardlink_common.arrays import Bytes, Floats
from wardlink_common.errors import DataError

_FINEST_MM = 0.1  # below any chest CT; such a header is in metres or centimetres


class Scan:
    """Arrays are (z, y, x), running to the head, the back and the patient's left."""

    def __init__(self, source: ImageSource) -> None:
        # `hu` may be a view of this image, so it must not be the caller's own, which the caller could change.
        self.image, name = sitk.Image(read_image(source)), name_of(source, "image")
        if self.image.GetDimension() != 3:
            raise DataError(f"{name} is a single slice or an X-ray. Segmentation needs a CT volume.")
        orientation = sitk.DICOMOrientImageFilter.GetOrientationFromDirectionCosines(self.image.GetDirection())[::-1]
        self._axes = [next(axis for axis in range(3) if orientation[axis] in pair) for pair in ("SI", "PA", "LR")]
        self._flips = tuple(axis for axis in range(3) if orientation[axis] in "IAR")
        self.spacing: Floats = np.array(self.image.GetSpacing()[::-1])[self._axes]
        if self.spacing.min() < _FINEST_MM:
            raise DataError(f"{name} has voxels of {self.spacing.min():g} mm. Its header must give their size in mm.")
        self.hu = self._upright(sitk.GetArrayViewFromImage(self.image))
        lowest, highest = self.hu.min(), self.hu.max()
        if not np.isfinite([lowest, highest]).all():
            raise DataError(f"{name} holds values that are not numbers.")
        if lowest > -500:
            raise DataError(
                f"{name} is not a chest CT in Hounsfield units: air is -1000, and its lowest is {lowest:g}."
            )

    def _upright(self, voxels: NDArray[Any]) -> NDArray[Any]:
        return np.ascontiguousarray(np.flip(voxels, self._flips).transpose(self._axes))

    def read_labels(self, source: ImageSource) -> NDArray[Any]:
        mask = read_mask(source, self.image)
        return self._upright(sitk.GetArrayFromImage(mask))

    def read_region(self, source: ImageSource) -> Bytes:
        mask, name = read_mask(source, self.image), name_of(source, "mask")
        return self._upright(region_of(mask, name=name, remedy="Save the opacities under one label.")).view(np.uint8)

    def as_image(self, labels: Bytes) -> sitk.Image:
        """On the CT's own grid."""
        return on_grid_of(
            self.image, np.ascontiguousarray(np.flip(labels.transpose(np.argsort(self._axes)), self._flips))
        )
