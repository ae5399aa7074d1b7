"""The burden features: opacity volume (vpo, mL) and its ratio to the region's volume (rpo), by band of HU."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardlink_common.arrays import Bytes, Floats
from wardlink_common.study.segmentation import BAND_EDGES, BURDEN_NAMES


def measure_burden(
    hu: NDArray[Any], spacing: Floats, lungs: Bytes, lobes: Bytes | None, opacities: Bytes
) -> dict[str, float]:
    """An edge belongs to the band above it. Unknown regions are NaN, and so is the ratio of an empty band."""
    counts = np.zeros(3 * 6 * 4 * 2, np.int64)
    for height in np.flatnonzero(lungs.any((1, 2))):
        inside = lungs[height] > 0
        values = hu[height][inside]
        region = lungs[height][inside] * 6 + (0 if lobes is None else lobes[height][inside])
        band = sum((values >= edge).view(np.uint8) for edge in BAND_EDGES)
        counts += np.bincount((region * 4 + band) * 2 + opacities[height][inside], minlength=len(counts))
    cells = counts.reshape(3, 6, 4, 2)  # side, lobe, band, opaque
    regions = np.concatenate([cells.sum((0, 1))[None], cells.sum(1)[1:], cells.sum(0)[1:]]).astype(float)
    if lobes is None:
        regions[3:] = np.nan
    if not counts.any():
        regions[:] = np.nan
    with np.errstate(invalid="ignore"):
        features = np.stack([regions[..., 1] * spacing.prod() / 1000, regions[..., 1] / regions.sum(-1)])
    return dict(zip(BURDEN_NAMES, features.ravel().tolist(), strict=True))
