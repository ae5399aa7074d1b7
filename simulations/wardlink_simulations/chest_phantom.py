"""Small generated chest CTs whose lungs, lobes and opacities are known. They are shapes, not anatomy."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

EXTENT_MM = (300.0, 300.0, 360.0)


@dataclass(frozen=True)
class ChestPhantom:
    ct: sitk.Image
    lungs: sitk.Image
    """1 right, 2 left"""
    lobes: sitk.Image
    opacities: sitk.Image


def chest_phantom(seed: int, severity: float = 0.3, shape: tuple[int, int, int] = (32, 48, 56)) -> ChestPhantom:
    """An adult's chest on a table, with a trachea and vessels, at any resolution `shape` (z, y, x).

    Opacities fill about 60% of the lungs at a severity of 1, and grow denser with it.
    """
    random = np.random.default_rng(seed)
    spacing = np.divide(EXTENT_MM, shape)
    axes = [
        (np.arange(count, dtype=np.float32) - (count - 1) / 2) * float(step)
        for count, step in zip(shape, spacing, strict=True)
    ]
    z, y, x = np.ix_(*(axis * random.uniform(0.97, 1.1) for axis in axes))

    def ellipsoid(centre: tuple[float, ...], radii: tuple[float, ...]) -> NDArray[np.bool_]:
        parts = [((axis - middle) / radius) ** 2 for axis, middle, radius in zip((z, y, x), centre, radii, strict=True)]
        return np.asarray(parts[0] + parts[1] + parts[2] < 1)

    def clouds(cells: int) -> NDArray[Any]:
        field = random.standard_normal((cells,) * 3, np.float32)
        for count in shape:  # linear interpolation of the first axis, which becomes the last
            gaps = np.abs(np.linspace(0, cells - 1, count) - np.arange(cells)[:, None])
            field = np.tensordot(field, np.maximum(1 - gaps, 0).astype(np.float32), (0, 0))
        return field

    heart = ellipsoid((-50, -35, 15), (55, 45, 45))
    right, left = ellipsoid((0, 0, -78), (125, 80, 58)) & ~heart, ellipsoid((0, 0, 78), (122, 78, 56)) & ~heart
    lower = z < 0.8 * y - 20
    lobes = np.select([right & lower, right & (z < 15), right, left & lower, left], np.array([3, 2, 1, 5, 4], np.uint8))
    lungs = right + 2 * left.astype(np.uint8)
    inside, disease = lungs > 0, clouds(7)
    opacities = inside & (disease > np.quantile(disease[inside], 1 - 0.6 * severity))

    hu = np.where(ellipsoid((0, 0, 0), (np.inf, 115, 165)), np.float32(30), np.float32(-1000))
    hu[ellipsoid((0, 80, 0), (np.inf, 16, 16))] = 500
    hu[np.broadcast_to((np.abs(y - 135) < max(2, spacing[1] / 2)) & (np.abs(x) < 150), shape)] = 150
    hu[inside] = -860
    hu[opacities] = (-600 + 200 * severity + 90 * clouds(12))[opacities]
    for _ in range(12):
        hu[inside & ellipsoid((0, random.uniform(-50, 50), random.uniform(-110, 110)), (90, 2, 2))] = -50
    trachea = ellipsoid((0, -10, 0), (np.inf, 9, 9)) & (z > 25)
    hu[trachea | (ellipsoid((25, -10, 0), (8, 8, 45)) & ~inside)] = -1000
    hu += 15 * random.standard_normal(shape, np.float32)

    images = [sitk.GetImageFromArray(hu.astype(np.int16))]
    images += [sitk.GetImageFromArray(mask.astype(np.uint8)) for mask in (lungs, lobes, opacities)]
    for image in images:
        image.SetSpacing(spacing[::-1].tolist())
    return ChestPhantom(*images)
