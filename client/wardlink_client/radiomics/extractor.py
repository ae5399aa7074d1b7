"""From an image and its mask to features. Each filtered image is a job of its own, and threads share the jobs."""

import math
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from wardlink_client.images import ImageSource, read_image, read_mask, region_of
from wardlink_client.images.reading import name_of
from wardlink_client.radiomics.binning import grey_levels
from wardlink_client.radiomics.cpu import Cpu
from wardlink_client.radiomics.first_order import first_order
from wardlink_client.radiomics.laplacian import Laplacian, fits
from wardlink_client.radiomics.matrices import texture_matrices
from wardlink_client.radiomics.point_filters import POINT_FILTERS
from wardlink_client.radiomics.preparation import MOST_VOXELS, Scan, kept, prepare
from wardlink_client.radiomics.processor import Processor
from wardlink_client.radiomics.region import Region, bounding_box
from wardlink_client.radiomics.sample import Sample, sample_of
from wardlink_client.radiomics.scheduling import Job, on_threads, within_gpu_memory
from wardlink_client.radiomics.shape import shape_features
from wardlink_client.radiomics.texture import texture_features
from wardlink_client.radiomics.wavelet import Wavelet
from wardlink_common.arrays import Flags
from wardlink_common.devices import choose_device, device_setting
from wardlink_common.errors import DataError
from wardlink_common.radiomic_names import INTENSITY_CLASSES, SHAPE_CLASS, log_name
from wardlink_common.study.extraction import Extraction

_LONGEST_SIDE = 60_000  # lengths of runs are counted in 16 bits
_WORTH_A_GPU = 2**22  # voxels in the region; a GPU's calls take as long for a small one


class Features(dict[str, float]):
    """Values by name. If some are missing (NaN), `reason` says why."""

    reason: str | None = None


def extract(
    image: ImageSource,
    mask: ImageSource | None,
    settings: Extraction,
    threads: int | None = None,
    name: str | None = None,
) -> Features:
    """With no mask, the region is the whole image. Errors call the image by `name`."""
    name = name or name_of(image, "image")
    image = read_image(image)
    if image.GetDimension() != settings.dimensions:
        raise DataError(
            f"{name} is {image.GetDimension()}D, but the preset '{settings.preset}' is for {settings.dimensions}D."
        )
    if image.GetNumberOfPixels() > MOST_VOXELS or max(image.GetSize()) > _LONGEST_SIDE:
        raise DataError(f"{name} is too large: the limits are {MOST_VOXELS:,} voxels, and {_LONGEST_SIDE:,} a side.")
    voxels = sitk.GetArrayViewFromImage(image)
    if mask is None:
        inside = np.ones(voxels.shape, bool)
    else:
        inside = region_of(read_mask(mask, image), settings.label, name_of(mask, "mask"))
    large = voxels.ndim == 3 and np.count_nonzero(inside) >= _WORTH_A_GPU
    on_gpu = (large or device_setting() == "cuda") and choose_device(gpu_agrees) == "cuda"
    return extract_scan(Scan(voxels, inside, image.GetSpacing()[::-1]), settings, "cuda" if on_gpu else None, threads)


def extract_scan(scan: Scan, settings: Extraction, torch_device: str | None, threads: int | None = None) -> Features:
    """With no torch device, compiled loops do the work."""
    features = Features(dict.fromkeys(settings.feature_names(), math.nan))
    if not scan.inside.any():
        features.reason = "the region is empty" + f": the mask has no label {settings.label}" * bool(settings.label)
        return features
    scan = prepare(scan, settings)
    features.reason = _too_small(scan.inside, settings)
    if features.reason is None and (inside := kept(scan, settings)) is not scan.inside:
        features.reason = _too_small(inside, settings)
    if features.reason is not None:
        return features

    region = Region(inside, scan.spacing, settings.slice_axis)
    if torch_device is None:
        jobs, run = _intensity_jobs(scan, settings, Cpu(region)), on_threads
    else:
        from wardlink_client.radiomics.gpu import Gpu

        jobs, run = _intensity_jobs(scan, settings, Gpu(region, torch_device)), within_gpu_memory
    if (kind := SHAPE_CLASS[settings.dimensions]) in settings.features:
        outline = region if settings.shape_of_kept or inside is scan.inside else Region(scan.inside, scan.spacing)
        jobs.insert(0, lambda: _named("original", {kind: shape_features(outline)}))
    features.update({name: value for name, value in run(jobs, threads).items() if name in features})
    if missing := [name for name, value in features.items() if math.isnan(value)]:
        features.reason = f"the image or region is too small for {len(missing)} features, such as {missing[0]}"
    return features


def _too_small(inside: Flags, settings: Extraction) -> str | None:
    if (count := np.count_nonzero(inside)) < settings.min_voxels:
        return f"the region has {count} of the {settings.min_voxels} voxels needed" if count else "the region is empty"
    dimensions = sum(side.stop - side.start > 1 for side in bounding_box(inside))
    if dimensions < settings.min_dimensions:
        return "the region is one line" if dimensions == 1 else "the region is one slice"
    return None


def _intensity_jobs(scan: Scan, settings: Extraction, processor: Processor) -> list[Job]:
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


def gpu_agrees(torch_device: str = "cuda") -> bool:
    """Whether every feature of a small made-up scan is the same there as from the compiled loops."""
    random = np.random.default_rng(0)
    scan = Scan(random.integers(-100, 100, (8, 12, 15), np.int16), random.random((8, 12, 15)) < 0.8, (2.0, 0.9, 0.8))
    ours, theirs = (list(extract_scan(scan, Extraction(preset="ct"), at).values()) for at in (None, torch_device))
    return bool(np.allclose(ours, theirs, rtol=1e-9, atol=1e-9))
