"""The classical lungs: Dice in all 48 orientations, and how much labelled disease they hold.

python benchmarks/segmentation_lungs.py FOLDER/images
"""

import itertools
import sys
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


if __name__ == "__main__":
    images = Path(sys.argv[1])
    dice_in_every_orientation(images / "ct_cip")
    disease_within_lungs(images / "ct_covid19_seg")
