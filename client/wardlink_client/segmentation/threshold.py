"""The baseline for opacities: dense lung, less its vessels. It takes motion and collapsed lung for disease."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardlink_client.images.boxes import bounding_box
from wardlink_client.segmentation.grids import block_factors, block_means, dilate, erode, slabs, spread_blocks
from wardlink_common.arrays import Bytes, Floats

OPACITY_HU = -700
VESSEL_HU = -200
VESSEL_RADIUS_MM = 5.0
SMALLEST_RADIUS_MM = 3.0


def threshold_opacities(hu: NDArray[Any], lungs: Bytes, spacing: Floats) -> Bytes:
    box, factors = bounding_box(lungs), block_factors(spacing, 2.0)
    inside, step = lungs[box] > 0, spacing * factors
    coarse, within = block_means(hu[box], factors), block_means(inside, factors) > 0.5
    solid = within & (coarse > VESSEL_HU)
    vessels = solid & ~dilate(erode(solid, step, VESSEL_RADIUS_MM), step, VESSEL_RADIUS_MM)
    # Voxels beside the pleura are partly chest wall, so they count only beside a deeper opacity.
    dense = within & (coarse > OPACITY_HU)
    smallest = max(SMALLEST_RADIUS_MM, step[1:].max())
    cores = erode(dense & ~vessels & erode(within, step, smallest), step, smallest)
    found = dense & dilate(dilate(cores, step, smallest), step, smallest)
    opacities = np.zeros(hu.shape, np.uint8)
    for blocks, slices in slabs(inside.shape, factors):
        opacities[box][slices] = inside[slices] & spread_blocks(found[blocks], factors, inside[slices].shape)
    return opacities
