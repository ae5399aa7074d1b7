"""Small generated images and masks."""

import numpy as np
import SimpleITK as sitk
from scipy.ndimage import gaussian_filter


def as_image(voxels, spacing=(0.7, 0.9, 2.1)):
    image = sitk.GetImageFromArray(voxels)
    image.SetSpacing(spacing[: voxels.ndim])
    return image


def textured(shape=(9, 16, 13), dtype=np.int16, seed=0):
    """Voxels with texture, and a ragged mask that has holes and islands and reaches most borders."""
    random = np.random.default_rng(seed)
    voxels = (gaussian_filter(random.normal(size=shape), 1) * 600).astype(dtype)
    mask = gaussian_filter(random.normal(size=shape), 0.7) > -0.1
    mask[:2] = False
    return voxels, mask.astype(np.uint8)


def textured_images(shape=(9, 16, 13), dtype=np.int16, seed=0):
    return tuple(map(as_image, textured(shape, dtype, seed)))
