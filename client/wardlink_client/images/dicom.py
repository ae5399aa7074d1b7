"""A DICOM file or series as one image, in the modality's units and with bright meaning dense."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk
from numpy.typing import NDArray
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
from pydicom.pixels.utils import pixel_array

from wardlink_client.images.dicom_files import one_series, reading_dicom
from wardlink_client.images.grids import unplaced
from wardlink_client.images.pictures import grey
from wardlink_common.arrays import Floats
from wardlink_common.errors import DataError

_SAME_PLACE = 0.01  # mm
_OFF_GRID = 0.15  # of a step: what rounding of the stored positions can explain


@dataclass(frozen=True)
class _Frame:
    pixels: NDArray[Any]
    spacing: tuple[float, ...]  # along a row, then down a column
    position: Floats | None
    orientation: Floats | None


def read_dicom(path: Path) -> sitk.Image:
    with reading_dicom(path):
        headers = one_series(path)
        frames = []
        while headers:  # so that each file's bytes are freed once decoded
            frames += _frames(headers.pop())
        first = frames[0]
        if len({str(frame.position) for frame in frames}) == 1 and _alike(frames):
            return unplaced(first.pixels, first.spacing)
        return _volume(frames, path)


def _alike(frames: list[_Frame]) -> bool:
    return all(np.array_equal(frame.pixels, frames[0].pixels) for frame in frames[1:])


def _frames(header: pydicom.Dataset) -> list[_Frame]:
    path = Path(str(header.filename))
    if header.get("Modality") == "SEG":
        raise DataError(f"{path} is a DICOM segmentation object. Export it as NIfTI or NRRD.")
    with reading_dicom(path):
        stored = pixel_array(header)
        if header.PhotometricInterpretation == "PALETTE COLOR":
            stored = grey(apply_color_lut(stored, header), str(path))
        elif header.SamplesPerPixel > 1:
            stored = grey(stored, str(path))
        planes = stored.reshape(-1, header.Rows, header.Columns)
        return [_frame(header, index, plane) for index, plane in enumerate(planes)]


def _frame(header: pydicom.Dataset, index: int, stored: NDArray[Any]) -> _Frame:
    def group(name: str) -> Any:
        """Enhanced files keep in functional groups what plain ones keep at the top."""
        own = header.get("PerFrameFunctionalGroupsSequence", [])[index : index + 1]
        holders = [*own, *header.get("SharedFunctionalGroupsSequence", [])]
        return next((holder.get(name)[0] for holder in holders if holder.get(name)), header)

    spacings = (group("PixelMeasuresSequence").get("PixelSpacing"), header.get("ImagerPixelSpacing"), (1, 1))
    down, along = next(pair for pair in spacings if pair and min(pair) > 0)
    position = group("PlanePositionSequence").get("ImagePositionPatient")
    orientation = group("PlaneOrientationSequence").get("ImageOrientationPatient")
    return _Frame(
        _values(stored, header, group("PixelValueTransformationSequence")),
        (float(along), float(down)),
        np.array(position, float) if position else None,
        np.array(orientation, float) if orientation else None,
    )


def _values(stored: NDArray[Any], header: pydicom.Dataset, scale: pydicom.Dataset) -> NDArray[Any]:
    # PresentationLUTShape INVERSE says the same as MONOCHROME1, and is not a second inversion.
    negative = header.PhotometricInterpretation == "MONOCHROME1"
    if header.get("ModalityLUTSequence"):
        mapped = apply_modality_lut(stored, header)
        return 2 ** header.ModalityLUTSequence[0].LUTDescriptor[2] - 1 - mapped if negative else mapped
    values: NDArray[Any] = stored.astype(np.int32 if stored.itemsize < 4 else np.float64)
    if negative:
        values = (-1 if header.PixelRepresentation else 2**header.BitsStored - 1) - values
    slope, intercept = float(scale.get("RescaleSlope") or 1), float(scale.get("RescaleIntercept") or 0)
    if values.dtype.kind == "f" or not (slope.is_integer() and intercept.is_integer()):
        return np.asarray(values * slope + intercept)
    values = values * int(slope) + int(intercept)
    return np.asarray(values, np.int16 if values.min() >= -(2**15) and values.max() < 2**15 else np.int32)


def _volume(frames: list[_Frame], path: Path) -> sitk.Image:
    first = frames[0]
    if first.orientation is None or any(frame.position is None or frame.orientation is None for frame in frames):
        raise DataError(f"{path} holds {len(frames)} images with no position in the patient. Name one image.")
    if np.ptp(np.array([np.append(np.asarray(f.orientation), f.spacing) for f in frames]), axis=0).max() > 1e-3:
        raise DataError(f"The slices in {path} differ in orientation or pixel size, so they are not one volume.")
    along, down = first.orientation.reshape(2, 3)
    direction = np.column_stack([along, down, np.cross(along, down)])
    direction /= np.linalg.norm(direction, axis=0)
    places = np.array([frame.position for frame in frames]) @ direction

    order: list[int] = []
    for index in np.argsort(places[:, 2]):
        if not order or places[index, 2] - places[order[-1], 2] > _SAME_PLACE:
            order.append(index)
        elif not _alike([frames[index], frames[order[-1]]]):
            raise DataError(f"{path} holds different slices at {places[index, 2]:g} mm. Keep one acquisition.")
    image: sitk.Image = sitk.GetImageFromArray(np.stack([frames[index].pixels for index in order]))
    image.SetSpacing((*first.spacing, _slice_step(places[order], min(first.spacing), path)))
    image.SetOrigin(np.asarray(frames[order[0]].position).tolist())
    image.SetDirection(direction.ravel().tolist())
    return image


def _slice_step(places: Floats, pixel: float, path: Path) -> float:
    heights = places[:, 2]
    even, step = np.linspace(heights[0], heights[-1], len(heights), retstep=True)
    if np.abs(heights - even).max() > _OFF_GRID * step:
        gaps = np.diff(heights)
        worst = np.abs(gaps - np.median(gaps)).argmax()
        raise DataError(
            f"Slices of {path} are missing or unevenly spaced: most are {np.median(gaps):.4g} mm apart, but there is a "
            f"gap of {gaps[worst]:.4g} mm after {heights[worst]:g} mm. Export the whole series again."
        )
    if np.ptp(places[:, :2], axis=0).max() > pixel / 2:
        raise DataError(f"The slices of {path} are sheared, as by a tilted gantry. Resample the scan first.")
    return float(step)
