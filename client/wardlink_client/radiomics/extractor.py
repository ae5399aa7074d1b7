"""From an image and its mask to features."""

import math

import numpy as np
import SimpleITK as sitk

from wardlink_client.images import ImageSource, read_image, read_mask, region_of
from wardlink_client.images.boxes import bounding_box
from wardlink_client.images.reading import name_of
from wardlink_client.radiomics.cpu import Cpu
from wardlink_client.radiomics.jobs import intensity_jobs, shape_jobs
from wardlink_client.radiomics.preparation import MOST_VOXELS, Scan, kept, prepare
from wardlink_client.radiomics.region import Region
from wardlink_client.radiomics.scheduling import on_threads, within_gpu_memory
from wardlink_common.arrays import Flags
from wardlink_common.devices import choose_device, device_setting
from wardlink_common.errors import DataError, WardlinkError
from wardlink_common.study.extraction import Extraction

_LONGEST_SIDE = 60_000  # lengths of runs are counted in 16 bits
_WORTH_THREADS = 2**14  # voxels; with fewer, threads only queue for the interpreter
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
    if threads is not None and threads < 1:
        raise WardlinkError("`threads` must be at least 1. Leave it out to use every core.")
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
    outline = region if settings.shape_of_kept or inside is scan.inside else Region(scan.inside, scan.spacing)
    jobs = shape_jobs(settings, outline)
    if torch_device is None:
        jobs += intensity_jobs(scan, settings, Cpu(region))
        found = on_threads(jobs, threads if scan.voxels.size >= _WORTH_THREADS else 1)
    else:
        from wardlink_client.radiomics.gpu import Gpu

        found = within_gpu_memory(jobs + intensity_jobs(scan, settings, Gpu(region, torch_device)), threads)
    features.update({name: value for name, value in found.items() if name in features})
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


def gpu_agrees(torch_device: str = "cuda") -> bool:
    """Whether every feature of a small made-up scan is the same there as from the compiled loops."""
    random = np.random.default_rng(0)
    scan = Scan(random.integers(-100, 100, (8, 12, 15), np.int16), random.random((8, 12, 15)) < 0.8, (2.0, 0.9, 0.8))
    ours, theirs = (list(extract_scan(scan, Extraction(preset="ct"), at).values()) for at in (None, torch_device))
    return bool(np.allclose(ours, theirs, rtol=1e-9, atol=1e-9))
