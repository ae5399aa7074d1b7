"""Features of the region's size and form, in mm."""

import math

import numpy as np

from wardlink_client.radiomics.diameters import diameters
from wardlink_client.radiomics.mesh import area_and_volume, perimeter_and_area
from wardlink_client.radiomics.region import Region
from wardlink_common.arrays import Floats


def shape_features(region: Region) -> dict[str, float]:
    padded = np.pad(region.inside, 1).view(np.uint8)
    least, minor, major = _axis_lengths(region).tolist()
    size = region.count * float(region.spacing.prod())
    common = {"Elongation": minor / major, "MajorAxisLength": major, "MinorAxisLength": minor}
    if region.dimensions == 2:
        perimeter, area = perimeter_and_area(padded, region.spacing)
        roundness = 2 * math.sqrt(math.pi * area) / perimeter
        return common | {
            "MaximumDiameter": diameters(padded[1:2], region.spacing)[0][0],
            "MeshSurface": area,
            "Perimeter": perimeter,
            "PerimeterSurfaceRatio": perimeter / area,
            "PixelSurface": size,
            "SphericalDisproportion": 1 / roundness,
            "Sphericity": roundness,
        }
    area, volume = area_and_volume(padded, region.spacing)
    (in_slice, in_column, in_row), longest = diameters(padded, region.spacing)
    sphericity = math.cbrt(36 * math.pi * volume**2) / area
    return common | {
        "Compactness1": volume / math.sqrt(math.pi * area**3),
        "Compactness2": sphericity**3,
        "Flatness": least / major,
        "LeastAxisLength": least,
        "Maximum2DDiameterColumn": in_column,
        "Maximum2DDiameterRow": in_row,
        "Maximum2DDiameterSlice": in_slice,
        "Maximum3DDiameter": longest,
        "MeshVolume": volume,
        "SphericalDisproportion": 1 / sphericity if volume else math.nan,
        "Sphericity": sphericity,
        "SurfaceArea": area,
        "SurfaceVolumeRatio": area / volume if volume else math.nan,
        "VoxelVolume": size,
    }


def _axis_lengths(region: Region) -> Floats:
    """Four standard deviations along each principal axis. A run adds its own variance along x to its centre's."""
    lengths = region.lengths.astype(float)
    centres = region.corners + np.outer((lengths - 1) / 2, [0, 0, 1])
    centres -= lengths @ centres / region.count
    scatter = (centres.T * lengths) @ centres
    scatter[2, 2] += np.sum(lengths * (lengths**2 - 1) / 12)
    variances = np.linalg.eigvalsh(scatter * np.outer(region.spacing, region.spacing) / region.count)
    return np.asarray(4 * np.sqrt(np.maximum(variances, 0)))
