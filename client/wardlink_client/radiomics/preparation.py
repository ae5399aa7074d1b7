"""What happens to an image and its region before any filter."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from wardlink_client.images.boxes import bounding_box
from wardlink_client.radiomics.sample import look_up, sample_of
from wardlink_common.arrays import Bytes, Flags
from wardlink_common.errors import DataError
from wardlink_common.study.extraction import Extraction

MOST_VOXELS = 2**30
_INTERPOLATORS = {"bspline": sitk.sitkBSpline, "linear": sitk.sitkLinear, "nearest": sitk.sitkNearestNeighbor}


@dataclass(frozen=True)
class Scan:
    """Arrays and spacing are in the order (z,) y, x."""

    voxels: NDArray[Any]
    inside: Flags
    spacing: tuple[float, ...]


def prepare(scan: Scan, settings: Extraction) -> Scan:
    _refuse_gaps(scan, settings)
    voxels = scan.voxels
    if settings.window is not None:
        voxels = _clip(voxels, *settings.window)
    if settings.equalise:
        voxels = equalise(voxels)
    if settings.normalise is not None:
        voxels = _standardise(voxels, settings.clip_deviations or np.inf) * settings.normalise
    scan = replace(scan, voxels=voxels)
    if settings.spacing is not None:
        return _resample(scan, settings.spacing[::-1], settings)
    return _crop(scan, settings.margin) if settings.crop else scan


def _refuse_gaps(scan: Scan, settings: Extraction) -> None:
    if scan.voxels.dtype.kind != "f" or (finite := np.isfinite(scan.voxels)).all():
        return
    if count := np.count_nonzero(scan.inside & ~finite):
        raise DataError(f"The image is NaN or infinite in {count} voxels of the region. Mend it, or mask them out.")
    if settings.equalise or settings.normalise or settings.spacing:
        raise DataError("The image is NaN or infinite outside the region, and these settings use all of it.")


def _clip(voxels: NDArray[Any], low: float, high: float) -> NDArray[Any]:
    if voxels.dtype.kind != "f" and low.is_integer() and high.is_integer():
        limits = np.iinfo(voxels.dtype)
        if low <= limits.max and high >= limits.min:
            return np.asarray(np.clip(voxels, max(int(low), limits.min), min(int(high), limits.max)))
    return np.asarray(np.clip(voxels, low, high))


def equalise(voxels: NDArray[Any]) -> Bytes:
    """Stretch to whole numbers from 0 to 255, then spread those by their cumulative share of the image."""
    low, high = float(voxels.min()), float(voxels.max())
    if low == high:
        return np.zeros(voxels.shape, np.uint8)
    sample = sample_of(voxels.ravel())
    greys = np.rint((sample.values.astype(float) - low) * 255 / (high - low)).astype(np.uint8)
    counts = np.bincount(greys, sample.counts)
    above_darkest = np.cumsum(counts) - counts[0]
    spread = np.rint(above_darkest * 255 / above_darkest[-1]).astype(np.uint8)[greys]
    return (spread if sample.codes is None else look_up(spread, sample.codes)).astype(np.uint8).reshape(voxels.shape)


def _standardise(voxels: NDArray[Any], most: float) -> NDArray[Any]:
    if voxels.min() == voxels.max():
        raise DataError("The image has one value throughout, so it cannot be normalised.")
    return np.asarray(np.clip(sitk.GetArrayFromImage(sitk.Normalize(sitk.GetImageFromArray(voxels))), -most, most))


def _crop(scan: Scan, margin: int) -> Scan:
    box = bounding_box(scan.inside, margin)
    return Scan(scan.voxels[box], scan.inside[box], scan.spacing)


def _resample(scan: Scan, wanted: tuple[float, ...], settings: Extraction) -> Scan:
    """Onto a grid that shares the image's corner, over the region and a margin. A region of one slice stays one."""
    start, stop = np.array([(side.start, side.stop) for side in bounding_box(scan.inside)]).T
    old = np.array(scan.spacing)
    new = np.where((np.array(wanted) == 0) | (stop - start == 1), old, wanted)
    if np.allclose(old, new):
        return _crop(scan, settings.margin)
    ratio = old / new
    first = np.maximum(np.floor((start - 0.5) * ratio - settings.margin), 0)
    last = np.minimum(np.ceil((stop - 0.5) * ratio + settings.margin), np.ceil(scan.inside.shape * ratio) - 1)
    size = last - first + 1
    if size.prod() > MOST_VOXELS:
        raise DataError(f"That spacing would make {size.prod():.3g} voxels. Choose a coarser one; it is in mm.")
    origin = (0.5 * (new - old) / old + first / ratio) * old

    def resampled(voxels: NDArray[Any], interpolator: int) -> NDArray[Any]:
        image = sitk.GetImageFromArray(voxels)
        image.SetSpacing(old[::-1].tolist())
        grid = size[::-1].astype(int).tolist(), sitk.Transform(), interpolator, origin[::-1].tolist()
        return np.asarray(sitk.GetArrayFromImage(sitk.Resample(image, *grid, new[::-1].tolist())))

    inside = resampled(scan.inside.view(np.uint8), sitk.sitkNearestNeighbor).view(bool)
    return Scan(resampled(scan.voxels, _INTERPOLATORS[settings.interpolator]), inside, tuple(new.tolist()))


def kept(scan: Scan, settings: Extraction) -> Flags:
    """The part of the region whose values lie in the range `keep`."""
    if settings.keep is None:
        return scan.inside
    values, limits = scan.voxels[scan.inside], np.sort(settings.keep)
    if settings.keep_scale == "relative":
        limits = values.max() * limits
    elif settings.keep_scale == "sigma":
        limits = values.mean() + values.std() * limits
    inside = scan.inside.copy()
    inside[scan.inside] = (values >= limits[0]) & (values <= (limits[1] if len(limits) == 2 else np.inf))
    return inside
