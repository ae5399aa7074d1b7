"""Pictologics on the same images and families, by its own definitions."""

from itertools import product

import numpy as np
import pictologics

FAMILIES = ["intensity", "histogram", "glcm", "glrlm", "glszm", "ngtdm", "ngldm"]


def extract(clock):
    """Off the clock, it compiles its loops on a tiny image and finds each filtered image's minimum."""
    arrays = np.load("arrays.npz")
    voxels, mask, spacing = arrays["voxels"], arrays["mask"], tuple(arrays["spacing"].tolist())
    corner = voxels[(slice(0, 16),) * voxels.ndim]
    for work in (_plan(corner, np.ones(corner.shape, np.uint8), spacing), _plan(voxels, mask, spacing)):
        with clock:
            features = work()
    return features


def _run(image, region, configs):
    pipeline = pictologics.RadiomicsPipeline()
    for name, steps in configs.items():
        pipeline.add_config(name, steps)
    return pipeline.run(image, region, config_names=list(configs))


def _extraction(*families):
    return {"step": "extract_features", "params": {"families": list(families)}}


def _binned(low):
    return {"step": "discretise", "params": {"method": "FBS", "bin_width": 25, "min_val": float(low // 25 * 25)}}


def _plan(voxels, mask, spacing):
    def held(array):
        volume = array.T if array.ndim == 3 else array[None]  # it is slower with a last axis of one
        return pictologics.Image(np.ascontiguousarray(volume), (1.0, *spacing)[-3:], (0.0, 0.0, 0.0))

    bands = ["".join(band).rjust(3, "L") for band in product("LH", repeat=voxels.ndim)]
    filters = {band: {"type": "wavelet", "wavelet": "coif1", "decomposition": band} for band in bands}
    filters |= {f"log{sigma}": {"type": "log", "sigma_mm": sigma} for sigma in (0.5, 1.5, 2.5, 3.5, 4.5)}
    starts = {"original": []} | {name: [{"step": "filter", "params": params}] for name, params in filters.items()}

    image, region = held(voxels.astype(float)), held(mask)
    plain = _run(image, region, {name: [*steps, _extraction("intensity")] for name, steps in starts.items()})
    configs = {
        name: [*steps, _binned(plain[name].filter(like="minimum_intensity").iloc[0]), _extraction(*FAMILIES)]
        for name, steps in starts.items()
    }
    if voxels.ndim == 3:  # it has no 2D shape, so it is spared that
        configs["shape"] = [_extraction("morphology")]
    box = tuple(slice(axis.min(), axis.max() + 1) for axis in np.nonzero(mask))

    def work():
        found = _run(image, region, configs)
        part, inside, peak = voxels[box].astype(float), mask[box], float(np.abs(voxels).max())
        for name, function in {  # it has no point filters
            "square": lambda: part**2 / peak,
            "squareroot": lambda: np.copysign(np.sqrt(np.abs(part) * peak), part),
            "logarithm": lambda: np.copysign(np.log1p(np.abs(part)), part) * (peak / np.log1p(peak)),
            "exponential": lambda: np.exp(np.log(peak) / peak * part),
        }.items():
            values = function()
            found |= _run(
                held(values), held(inside), {name: [_binned(values[inside > 0].min()), _extraction(*FAMILIES)]}
            )
        return {f"{name}_{key}": float(value) for name, series in found.items() for key, value in series.items()}

    return work
