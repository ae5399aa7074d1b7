"""Radiomics and segmentation."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import SimpleITK as sitk

import wardlink
from timing import scans
from timing.scans import Scan
from timing.trials import Case, Feature, call, command, peer
from wardlink_client.radiomics.preparation import equalise

sys.path.insert(0, str(Path(__file__).parents[3] / "tests"))

from pyradiomics_peer import disagreements

FILES = {"ct": ("ct.nii.gz", "mask.nii.gz"), "xray": ("xray.png", None)}
AGREEMENT = 1e-9


def write(make: Callable[[], Scan], preset: str, folder: Path) -> None:
    """The peers get plain arrays, and an X-ray already equalised as our preset does it."""
    voxels, mask, spacing = make()
    for name, array in zip(FILES[preset], (voxels, mask.astype(np.uint8)), strict=True):
        if name:
            image = sitk.GetImageFromArray(array)
            image.SetSpacing(spacing)
            sitk.WriteImage(image, folder / name)
    spacing = sitk.ReadImage(folder / FILES[preset][0]).GetSpacing()  # as the file rounded it
    voxels = equalise(voxels) if preset == "xray" else voxels
    np.savez(folder / "arrays.npz", voxels=voxels, mask=mask.astype(np.uint8), spacing=spacing)


def written_features(folder: Path) -> dict[str, float]:
    return dict(pd.read_csv(folder / "out" / "features.csv").filter(regex="_.*_").iloc[0])


def agreement(preset: str, folder: Path, result: dict) -> str:
    """PyRadiomics' result comes under its own name, and is the reference for ours."""
    if (reference := result.get("PyRadiomics")) is None:
        return f"{len(result):,} features"
    ours = wardlink.extract_features(*(name and folder / name for name in FILES[preset]), preset)
    return f"{len(disagreements(ours, reference, AGREEMENT))} of {len(reference):,} differ from ours"


def radiomics(description: str, preset: str, make: Callable[[], Scan], one_thread: bool = False) -> Case:
    image, mask = FILES[preset]
    region = f"--mask {mask}" if mask else ""
    trials = [
        call("radiomics", image, mask, preset, None),
        *([call("radiomics", image, mask, preset, 1, variant="one thread")] if one_thread else []),
        command(f"radiomics {image} {region} --preset {preset} --out out/features.csv", written_features),
        peer("Pictologics", "pictologics:extract", runs=2),  # its first ever run compiles for minutes
        peer("PyRadiomics", "pyradiomics:extract"),
    ]
    return Case(description, partial(write, make, preset), trials, partial(agreement, preset))


def generated_ct(*shape: int) -> tuple[str, str, Callable[[], Scan]]:
    return " x ".join(map(str, shape[::-1])), "ct", partial(scans.generated_ct, shape)


def generated_xray(side: int) -> Case:
    return radiomics(f"{side:,} x {side:,}", "xray", partial(scans.generated_xray, side))


def segmentation(*shape: int) -> Case:
    description, preset, make = generated_ct(*shape)
    return Case(
        description, partial(write, make, preset), [call("segmentation"), command("segment ct.nii.gz --out out")]
    )


def real(**sizes: tuple[str, str, Callable[[], Scan]]) -> Feature:
    cases = {size: radiomics(*scan, one_thread=True) for size, scan in sizes.items()}
    return Feature("as for generated images, on a public one.", cases, by_default=False)


FEATURES = {
    "radiomics-ct": Feature(
        "the full feature set of both lungs. We read compressed files, and the peers plain arrays. Pictologics "
        f"follows its own definitions. PyRadiomics' values are compared with ours to {AGREEMENT:g}.",
        {"small": radiomics(*generated_ct(22, 70, 84)), "large": radiomics(*generated_ct(56, 230, 270))},
    ),
    "radiomics-xray": Feature(
        "the same for a whole X-ray. The peers are spared equalising it.",
        {"small": generated_xray(230), "large": generated_xray(1150)},
    ),
    "segmentation": Feature(
        "lungs, opacities and burden of a generated CT, from its file to the masks and the overlay.",
        {"small": segmentation(45, 150, 170), "large": segmentation(260, 480, 512)},
    ),
    "real-ct": real(small=("a lesion", "ct", scans.real_lesion), large=("512 x 512 x 64", "ct", scans.real_ct)),
    "real-thin-ct": real(large=("512 x 512 x 100", "ct", scans.real_thin_ct)),
    "real-xray": real(large=("2,000 x 2,500", "xray", scans.real_xray)),
}
