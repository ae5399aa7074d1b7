"""The work of one extraction as jobs that threads can share: the shape, and each filtered image."""

import math
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardlink_client.radiomics.binning import grey_levels
from wardlink_client.radiomics.first_order import first_order
from wardlink_client.radiomics.laplacian import Laplacian, fits
from wardlink_client.radiomics.matrices import texture_matrices
from wardlink_client.radiomics.point_filters import POINT_FILTERS
from wardlink_client.radiomics.preparation import Scan
from wardlink_client.radiomics.processor import Processor
from wardlink_client.radiomics.region import Region
from wardlink_client.radiomics.sample import Sample, sample_of
from wardlink_client.radiomics.scheduling import Job
from wardlink_client.radiomics.shape import shape_features
from wardlink_client.radiomics.texture import texture_features
from wardlink_client.radiomics.wavelet import Wavelet
from wardlink_common.radiomic_names import INTENSITY_CLASSES, SHAPE_CLASS, log_name
from wardlink_common.study.extraction import Extraction


def shape_jobs(settings: Extraction, outline: Region) -> list[Job]:
    kind = SHAPE_CLASS[settings.dimensions]
    return [lambda: _named("original", {kind: shape_features(outline)})] if kind in settings.features else []


def intensity_jobs(scan: Scan, settings: Extraction, processor: Processor) -> list[Job]:
    """The longest come first, so that the threads finish together."""
    if not any(kind in settings.features for kind in INTENSITY_CLASSES):
        return []
    region = processor.region
    voxels = scan.voxels.reshape(-1, *scan.voxels.shape[-2:])
    describe = partial(_describe, settings, processor)
    jobs: list[Job] = []

    if "wavelet" in settings.filters:
        wavelet = Wavelet(voxels, settings.wavelet_axes, processor)

        def two_bands(letters: str) -> dict[str, float]:
            passed = wavelet.shared_passes(letters)
            low, high = (describe(f"wavelet-{letters}{last}", Sample(wavelet.band(passed, last))) for last in "LH")
            return low | high

        jobs += [partial(two_bands, "".join(first)) for first in product("LH", repeat=len(settings.wavelet_axes) - 1)]

    sigmas = sorted({sigma for sigma in settings.sigmas if fits(voxels.shape, region, sigma)}, reverse=True)
    if "log" in settings.filters and sigmas:
        laplacian = Laplacian(voxels, sigmas[0], processor)
        jobs += [
            partial(lambda sigma: describe(log_name(sigma), Sample(laplacian.values(sigma))), sigma) for sigma in sigmas
        ]

    original, peak = sample_of(voxels[region.box][region.inside]), _peak(voxels)

    def pointwise(name: str) -> dict[str, float]:
        if name == "original":
            return describe(name, replace(original, values=original.values.copy()))
        return describe(name, replace(original, values=POINT_FILTERS[name](original.values.astype(float), peak)))

    return jobs + [partial(pointwise, name) for name in ("original", *POINT_FILTERS) if name in settings.filters]


def _peak(voxels: NDArray[Any]) -> float:
    peak = max(-float(voxels.min()), float(voxels.max()))
    return (peak or 1.0) if math.isfinite(peak) else _peak(voxels[np.isfinite(voxels)])


def _describe(settings: Extraction, processor: Processor, name: str, sample: Sample) -> dict[str, float]:
    region = processor.region
    matrices = texture_matrices(grey_levels(sample, settings, name), processor)
    found = texture_features(matrices, region, settings.weighting)
    found["firstorder"] = first_order(sample, matrices.voxels, settings.energy_shift, float(region.spacing.prod()))
    return _named(name, found)


def _named(image: str, by_class: dict[str, dict[str, float]]) -> dict[str, float]:
    return {f"{image}_{kind}_{name}": float(found[name]) for kind, found in by_class.items() for name in found}
