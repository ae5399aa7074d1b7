"""Each GPU path against the CPU on two threads: whether they agree, and their wall-clock times on generated data.

    python benchmarks/gpu.py

It exits with 1 if a path disagrees. `--device cpu --small` tries the command itself on a machine without a GPU.
"""

import argparse
import sys
import time
from collections.abc import Callable

import numpy as np
import SimpleITK as sitk
import torch
from threadpoolctl import threadpool_limits

from wardlink_client.radiomics import extract
from wardlink_client.segmentation.inference import predict_labels
from wardlink_client.segmentation.slices import cut_slices
from wardlink_client.segmentation.training import make_example, train_locally
from wardlink_common.device_gradients import on_device, torch_gradient
from wardlink_common.devices import device_setting, set_device, using_device
from wardlink_common.errors import WardlinkError
from wardlink_common.models.quadratic import Quadratic
from wardlink_common.segmenter.weights import first_weights
from wardlink_common.study.extraction import Extraction
from wardlink_common.study.segmentation import Segmenter
from wardlink_simulations.chest_phantom import chest_phantom


def timed(work: Callable[[], np.ndarray], device: str) -> tuple[np.ndarray, float, bool]:
    """The first run warms up. The two must be identical, or a repeated round would be refused."""
    with using_device(device):
        first, start = work(), time.perf_counter()
        second = work()
        return second, time.perf_counter() - start, np.array_equal(first, second, equal_nan=True)


def compare(name: str, work: Callable[[], np.ndarray], gap: Callable, limit: float, device: str) -> bool:
    (ours, cpu_time, _), (theirs, gpu_time, repeats) = timed(work, "cpu"), timed(work, device)
    difference = gap(ours, theirs)
    passed = bool(difference <= limit and repeats)
    print(
        f"{name:<22} cpu {cpu_time:7.2f} s  {device} {gpu_time:7.2f} s  {cpu_time / gpu_time:5.1f} times  "
        f"difference {difference:.1e} (limit {limit:g})  repeats: {repeats}  {'ok' if passed else 'FAILED'}",
        flush=True,
    )
    return passed


def worst_relative(ours: np.ndarray, theirs: np.ndarray) -> float:
    same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    return np.where(same, 0, np.abs(ours - theirs) / (np.abs(ours) + 1e-3)).max()


def relative_norm(ours: np.ndarray, theirs: np.ndarray) -> float:
    return np.linalg.norm(ours - theirs) / np.linalg.norm(ours)


def main(device: str, small: bool, threads: int) -> bool:
    set_device(device)
    print(torch.cuda.get_device_name() if device == "cuda" else "No GPU: the CPU is compared with itself.")
    phantom = chest_phantom(0, 0.5, (20, 36, 42) if small else (100, 320, 384))
    hu, lungs, opacities = map(sitk.GetArrayFromImage, (phantom.ct, phantom.lungs, phantom.opacities))
    plan = Segmenter(
        rounds=1, steps=60, **({"width": 4, "size": 32, "learning_rate": 0.01} if small else {"size": 128})
    )
    slices = cut_slices(hu, lungs, np.array(phantom.ct.GetSpacing()[::-1]), plan.size)
    patients, start = [[make_example(slices, opacities, "opacities")]], first_weights(plan, 0)
    trained = start.replace(values=train_locally(start, patients, plan, 0, 0))

    random, form = np.random.default_rng(0), Quadratic(columns=200, paired=np.arange(40))
    inputs = form.inputs(random.standard_normal((500 if small else 100_000, form.columns), np.float32))
    weights, resident = random.standard_normal((8, form.size), np.float32) / 30, on_device(inputs, device)

    def radiomics() -> np.ndarray:
        return np.array(list(extract(phantom.ct, phantom.opacities, Extraction(preset="ct"), threads).values()))

    def gradient() -> np.ndarray:
        if device_setting() == "cpu":
            return form.gradient(inputs, weights, np.tanh)
        return torch_gradient(form.forward, resident, weights, np.tanh)

    def labels(values: np.ndarray) -> np.ndarray:
        return predict_labels(start.replace(values=values), slices, lungs[slices.box])

    def dice_gap(ours: np.ndarray, theirs: np.ndarray) -> float:
        return 1 - 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum())

    # Training amplifies rounding, so what the two networks find is compared, not their weights.
    paths = [
        ("radiomics", radiomics, worst_relative, 1e-6),
        ("learners' gradient", gradient, relative_norm, 1e-4),
        ("segmentation", lambda: labels(trained.values), dice_gap, 0.01),
        (
            "training",
            lambda: train_locally(start, patients, plan, 0, 0),
            lambda a, b: dice_gap(labels(a), labels(b)),
            0.1,
        ),
    ]
    passed = [compare(*path, device) for path in paths]
    return all(passed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--small", action="store_true")
    options = parser.parse_args()
    threads = 1 if options.small else 2
    torch.set_num_threads(threads)
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
    try:
        with threadpool_limits(threads):
            sys.exit(0 if main(options.device, options.small, threads) else 1)
    except WardlinkError as error:
        sys.exit(f"Error: {error}")
