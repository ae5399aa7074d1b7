"""The images that are timed: generated ones, and public ones."""

from typing import NamedTuple

import numpy as np
import SimpleITK as sitk
from public_data import PUBLIC_DATA
from scipy.ndimage import zoom

from timing.trials import SEED
from wardlink_client.images import read_image, read_mask, region_of
from wardlink_simulations.chest_phantom import chest_phantom
from wardlink_simulations.chest_xray import Scanner, chest_xray

IMAGES = PUBLIC_DATA / "images"


class Scan(NamedTuple):
    voxels: np.ndarray
    region: np.ndarray
    spacing: tuple[float, ...]
    """In SimpleITK's order, which is the reverse of the arrays'."""


def generated_ct(shape: tuple[int, int, int]) -> Scan:
    phantom = chest_phantom(SEED, 0.45, shape)
    return Scan(sitk.GetArrayFromImage(phantom.ct), sitk.GetArrayFromImage(phantom.lungs) > 0, phantom.ct.GetSpacing())


def generated_xray(side: int) -> Scan:
    return _whole(chest_xray(np.random.default_rng(SEED), 0.6, Scanner(), side))


def real_xray() -> Scan:
    chest = sitk.GetArrayFromImage(read_image(IMAGES / "dicom_samples/RG1_J2KI.dcm"))
    grown = zoom(chest, np.divide((2500, 2000), chest.shape), order=1)
    return _whole((grown - grown.min()).astype(np.uint16))


def _whole(pixels: np.ndarray) -> Scan:
    return Scan(pixels, np.ones(pixels.shape, bool), (1.0, 1.0))


def real_ct() -> Scan:
    ct = read_image(IMAGES / "ct_tcia/Lung_Dx-A0001_lungkernel.nii.gz")
    lungs = region_of(read_mask(IMAGES / "ct_tcia/Lung_Dx-A0001_threshold_lung_mask.nii.gz", ct))
    return Scan(sitk.GetArrayFromImage(ct), lungs, ct.GetSpacing())


def real_lesion() -> Scan:
    """A ball of radius 10 mm."""
    scan = real_ct()
    axes = zip(np.ogrid[:64, :512, :512], (32, 290, 160), scan.spacing[::-1], strict=True)
    return scan._replace(region=sum(((axis - centre) * mm) ** 2 for axis, centre, mm in axes) <= 10**2)


def real_thin_ct() -> Scan:
    """100 slices of 1.25 mm, interpolated from the middle of the same scan."""
    voxels, lungs, spacing = real_ct()
    lower, share = 20 + np.arange(100) // 4, (np.arange(100) % 4 / 4)[:, None, None].astype(np.float32)
    thin = np.rint(voxels[lower] * (1 - share) + voxels[lower + 1] * share).astype(np.int16)
    return Scan(thin, lungs[20 + (np.arange(100) + 2) // 4], (*spacing[:2], 1.25))
