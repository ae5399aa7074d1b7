"""The baseline for opacities: dense lung, less its vessels. It takes motion and collapsed lung for disease."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from wardlink_client.segmentation.grids import block_factors, block_means, bounding_box, spread_blocks
from wardlink_common.arrays import Bytes, Flags, Floats

OPACITY_HU = -700
VESSEL_HU = -200
VESSEL_RADIUS_MM = 5.0
SMALLEST_RADIUS_MM = 3.0


def _ball(radius: float, step: Floats) -> Flags:
    z, y, x = (np.arange(-int(radius / side), int(radius / side) + 1) * side for side in step)
    return np.asarray(z[:, None, None] ** 2 + y[:, None] ** 2 + x**2 <= radius**2)


def threshold_opacities(hu: NDArray[Any], lungs: Bytes, spacing: Floats) -> Bytes:
    box, factors = bounding_box(lungs), block_factors(spacing, 2.0)
    inside, step = lungs[box] > 0, spacing * factors
    coarse, within = block_means(hu[box], factors), block_means(inside, factors) > 0.5
    solid = within & (coarse > VESSEL_HU)
    vessels = solid & ~ndimage.binary_opening(solid, _ball(VESSEL_RADIUS_MM, step))
    # Voxels beside the pleura are partly chest wall, so they count only beside a deeper opacity.
    dense = within & (coarse > OPACITY_HU)
    smallest = _ball(max(SMALLEST_RADIUS_MM, step[1:].max()), step)
    cores = ndimage.binary_erosion(dense & ~vessels, smallest) & ndimage.binary_erosion(within, smallest, 2)
    opacities = np.zeros(hu.shape, np.uint8)
    opacities[box] = inside & spread_blocks(dense & ndimage.binary_dilation(cores, smallest, 2), factors, inside.shape)
    return opacities
