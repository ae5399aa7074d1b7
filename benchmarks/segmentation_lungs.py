"""The classical lungs: Dice in all 48 orientations, how much labelled disease they hold, and the time for a full scan.

python benchmarks/segmentation_lungs.py FOLDER/images
"""

import itertools
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from covid_scans import read_case

import wardlink

voxels = sitk.GetArrayFromImage


def dice_in_every_orientation(folder: Path) -> None:
    ct, labels = sitk.ReadImage(folder / "ct-64.nrrd"), sitk.ReadImage(folder / "lm-64.nrrd")
    dice = []
    for order in itertools.permutations(("LR", "PA", "SI")):
        for orientation in map("".join, itertools.product(*order)):
            found = voxels(wardlink.segment(sitk.DICOMOrient(ct, orientation)).lungs) > 0
            truth = np.isin(voxels(sitk.DICOMOrient(labels, orientation)) & 255, range(9, 15))
            dice.append(2 * (found & truth).sum() / (found.sum() + truth.sum()))
    print(f"Lung Dice in {len(dice)} orientations: {min(dice):.4f} to {max(dice):.4f}", flush=True)


def disease_within_lungs(folder: Path) -> None:
    for source in ("coronacases", "radiopaedia"):
        cases = map(read_case, sorted(folder.glob(f"{source}*.npz")))
        shares = [(voxels(wardlink.segment(ct).lungs)[voxels(mask) > 0] > 0).mean() for ct, mask in cases]
        print(f"Share of {source} opacities within the lungs: median {np.median(shares):.2f}, least {min(shares):.2f}")


def time_of_full_scan(path: Path) -> None:
    ct = sitk.ReadImage(path, sitk.sitkInt16)
    spacing = (*ct.GetSpacing()[:2], ct.GetSpacing()[2] * (ct.GetDepth() - 1) / 300)
    thin = sitk.Resample(
        ct, (512, 512, 300), sitk.Transform(), sitk.sitkLinear, ct.GetOrigin(), spacing, ct.GetDirection()
    )
    with tempfile.TemporaryDirectory() as folder:
        sitk.WriteImage(thin, f"{folder}/ct.nii.gz")
        start = time.perf_counter()
        command = [sys.executable, "-m", "wardlink", "segment", f"{folder}/ct.nii.gz", "--out", folder]
        subprocess.run(command, check=True, capture_output=True)
        wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"`wardlink segment` on 512 x 512 x 300: {used.ru_utime + used.ru_stime:.1f} CPU s, {wall:.1f} s by the clock, "
        f"peak {used.ru_maxrss / 1024:.0f} MB"
    )


if __name__ == "__main__":
    images = Path(sys.argv[1])
    time_of_full_scan(images / "ct_tcia/Lung_Dx-A0001_lungkernel.nii.gz")
    dice_in_every_orientation(images / "ct_cip")
    disease_within_lungs(images / "ct_covid19_seg")
