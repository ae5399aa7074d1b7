"""Radiomics beside PyRadiomics and Pictologics: CPU time on one thread, memory, and agreement with PyRadiomics.

    python benchmarks/radiomics_speed.py IMAGES --pictologics PYTHON   # about 20 minutes, nearly all PyRadiomics'
    python benchmarks/radiomics_speed.py IMAGES --scaling              # two threads against one, and start-up time

IMAGES is the folder with ct_tcia, dicom_samples and cxr_hannover. Linux only.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy.ndimage import zoom

from wardlink_client.images import read_image, read_mask, region_of
from wardlink_client.radiomics.preparation import equalise

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from pyradiomics_peer import disagreements

CASES = ["ct", "xray", "lesion", "thin_ct"]


def write_cases(images, folder):
    ct = read_image(images / "ct_tcia/Lung_Dx-A0001_lungkernel.nii.gz")
    lungs = region_of(read_mask(images / "ct_tcia/Lung_Dx-A0001_threshold_lung_mask.nii.gz", ct))
    voxels, spacing = sitk.GetArrayFromImage(ct), ct.GetSpacing()
    chest = sitk.GetArrayFromImage(read_image(images / "dicom_samples/RG1_J2KI.dcm"))
    xray = equalise(zoom(chest, np.divide((2500, 2000), chest.shape), order=1))
    offsets = [
        (axis - at) * mm for axis, at, mm in zip(np.ogrid[:64, :512, :512], (32, 290, 160), spacing[::-1], strict=True)
    ]
    # 100 slices of 1.25 mm, interpolated from the middle of the same scan.
    lower, share = 20 + np.arange(100) // 4, (np.arange(100) % 4 / 4)[:, None, None].astype(np.float32)
    thin = np.rint(voxels[lower] * (1 - share) + voxels[lower + 1] * share).astype(np.int16)
    for name, (array, mask, mm) in {
        "ct": (voxels, lungs, spacing),
        "xray": (xray, np.ones(xray.shape), (1.0, 1.0)),
        "lesion": (voxels, sum(offset**2 for offset in offsets) <= 10**2, spacing),
        "thin_ct": (thin, lungs[20 + (np.arange(100) + 2) // 4], (*spacing[:2], 1.25)),
    }.items():
        np.savez(folder / f"{name}.npz", voxels=array, mask=mask.astype(np.uint8), spacing=mm)
        print(f"{name}: {array.shape[::-1]}, {np.count_nonzero(mask):,} voxels in the region", flush=True)


def measure(engine, case, folder, threads=1, python=sys.executable):
    """A peer's result is kept in the folder, so that a run that was stopped goes on from where it was."""
    kept = folder / f"{case}.{engine}.json"
    if engine == "wardlink" or not kept.exists():
        limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], str(threads))
        command = [
            python,
            Path(__file__).with_name("radiomics_engines.py"),
            engine,
            folder / f"{case}.npz",
            str(threads),
        ]
        output = subprocess.run(command, env=os.environ | limits, stdout=subprocess.PIPE, check=True).stdout
        kept.write_bytes(output.splitlines()[-1])
    return json.loads(kept.read_bytes())


def compare(case, folder, pictologics):
    peers = {"PyRadiomics": measure("pyradiomics", case, folder)}
    if pictologics:
        peers["Pictologics"] = measure("pictologics", case, folder, python=pictologics)
    ours = measure("wardlink", case, folder)
    print(f"{case}: Wardlink {ours['cpu']:.2f} CPU s, {ours['megabytes']:.0f} MB, {len(ours['features'])} features")
    for name, peer in peers.items():
        print(f"  {name} {peer['cpu']:.2f} CPU s ({peer['cpu'] / ours['cpu']:.1f}x), {peer['megabytes']:.0f} MB")
    for limit in (1e-9, 1e-6):
        errors = disagreements(ours["features"], peers["PyRadiomics"]["features"], limit)
        print(f"  {len(errors)} features differ from PyRadiomics by more than {limit:g} relative", flush=True)
    for name, error in errors.items():
        print(f"    {name}: {error:.1e}")


def scaling(images, cases, folder):
    for case in cases:
        one, two = (measure("wardlink", case, folder, threads)["wall"] for threads in (1, 2))
        print(f"{case}: {one:.2f} s on one thread, {two:.2f} s on two: {one / two:.2f}x", flush=True)
    small = folder / "small.png"
    sitk.WriteImage(read_image(min((images / "cxr_hannover/png").iterdir()))[::10, ::10], small)
    command = [sys.executable, "-m", "wardlink", "radiomics", small, "--preset", "xray", "--out", folder / "small.csv"]
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    print(f"The whole command on a 64-pixel X-ray: {min(times):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("images", type=Path)
    parser.add_argument("--pictologics", help="a Python that has pictologics installed")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--keep", type=Path, help="an existing folder for the cases and the peers' results")
    parser.add_argument("--scaling", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        write_cases(options.images, folder)
        if options.scaling:
            scaling(options.images, options.cases, folder)
        else:
            for case in options.cases:
                compare(case, folder, options.pictologics)
