"""One engine on one case, in a process of its own: python radiomics_engines.py ENGINE CASE.npz THREADS

Prints JSON: CPU and wall seconds, peak memory and the features. Loading, imports and compiling are not timed.
Pictologics needs Python 3.12, so this file imports nothing else at the top.
"""

import json
import sys
import time
from itertools import product
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))


def as_images(voxels, mask, spacing):
    import SimpleITK as sitk

    images = sitk.GetImageFromArray(voxels), sitk.GetImageFromArray(mask)
    for image in images:
        image.SetSpacing(spacing)
    return images


def wardlink(voxels, mask, spacing, threads):
    from wardlink import extract_features

    image, region = as_images(voxels, mask, spacing)
    options = {"preset": "ct" if voxels.ndim == 3 else "xray", "equalise": False, "threads": threads, "device": "cpu"}
    extract_features(image[(slice(0, 24),) * voxels.ndim], **options)
    return lambda: extract_features(image, region, **options)


def pyradiomics(voxels, mask, spacing, threads):
    import SimpleITK as sitk

    from pyradiomics_peer import preset_parameters, pyradiomics_features

    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
    image, region = as_images(voxels, mask, spacing)
    parameters = preset_parameters(voxels.ndim)
    return lambda: pyradiomics_features(image, region, parameters)


def pictologics(voxels, mask, spacing, threads):
    """The same images and families, by its own definitions. It is given each filtered image's minimum for nothing."""
    import pictologics as peer

    peer.set_num_threads(threads)

    def held(array):
        volume = array.T if array.ndim == 3 else array[None]  # it is slower with a last axis of one
        return peer.Image(np.ascontiguousarray(volume), (1.0, *spacing)[-3:], (0.0, 0.0, 0.0))

    bands = ["".join(band).rjust(3, "L") for band in product("LH", repeat=voxels.ndim)]
    filters = {band: {"type": "wavelet", "wavelet": "coif1", "decomposition": band} for band in bands}
    filters |= {f"log{sigma}": {"type": "log", "sigma_mm": sigma} for sigma in (0.5, 1.5, 2.5, 3.5, 4.5)}
    starts = {"original": []} | {name: [{"step": "filter", "params": params}] for name, params in filters.items()}
    families = ["intensity", "histogram", "glcm", "glrlm", "glszm", "ngtdm", "ngldm"]

    def run(image, region, configs):
        pipeline = peer.RadiomicsPipeline()
        for name, steps in configs.items():
            pipeline.add_config(name, steps)
        return pipeline.run(image, region, config_names=list(configs))

    def extraction(*names):
        return {"step": "extract_features", "params": {"families": list(names)}}

    def binned(low):
        return {"step": "discretise", "params": {"method": "FBS", "bin_width": 25, "min_val": float(low // 25 * 25)}}

    image, region = held(voxels.astype(float)), held(mask)
    plain = run(image, region, {name: [*steps, extraction("intensity")] for name, steps in starts.items()})
    configs = {
        name: [*steps, binned(plain[name].filter(like="minimum_intensity").iloc[0]), extraction(*families)]
        for name, steps in starts.items()
    }
    if voxels.ndim == 3:  # it has no 2D shape, so it is spared that
        configs["shape"] = [extraction("morphology")]
    box = tuple(slice(axis.min(), axis.max() + 1) for axis in np.nonzero(mask))

    def work():
        found = run(image, region, configs)
        part, inside, peak = voxels[box].astype(float), mask[box], float(np.abs(voxels).max())
        for name, function in {  # it has no point filters
            "square": lambda: part**2 / peak,
            "squareroot": lambda: np.copysign(np.sqrt(np.abs(part) * peak), part),
            "logarithm": lambda: np.copysign(np.log1p(np.abs(part)), part) * (peak / np.log1p(peak)),
            "exponential": lambda: np.exp(np.log(peak) / peak * part),
        }.items():
            values = function()
            found |= run(held(values), held(inside), {name: [binned(values[inside > 0].min()), extraction(*families)]})
        return {f"{name}_{key}": float(value) for name, series in found.items() for key, value in series.items()}

    work()  # compiles whatever its own warm-up has not
    return work


if __name__ == "__main__":
    engine, case, threads = sys.argv[1], np.load(sys.argv[2]), int(sys.argv[3])
    work = globals()[engine](case["voxels"], case["mask"], tuple(case["spacing"].tolist()), threads)
    times = []
    for _ in range(1 if engine == "pyradiomics" else 3):
        cpu, wall = time.process_time(), time.perf_counter()
        features = work()
        times.append((time.process_time() - cpu, time.perf_counter() - wall))
    cpu, wall = np.min(times, axis=0)
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    print(json.dumps({"cpu": cpu, "wall": wall, "megabytes": peak, "features": features}))
