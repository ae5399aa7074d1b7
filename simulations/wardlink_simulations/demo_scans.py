"""Scans for the demo's patients. They show lung damage, which bears on death and which no column records.

All hospitals have the same scanner. Unlike ones would call for ComBat, and its model for reference patients.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import SimpleITK as sitk

from wardlink_common.errors import WardlinkError
from wardlink_common.losses.binary import expit
from wardlink_simulations.chest_phantom import chest_phantom
from wardlink_simulations.chest_xray import Scanner, chest_xray

IMAGES = """
# The column `xray` holds the path of a chest X-ray, or nothing. So does `ct`.
[images.xray]
width = 48  # pixels; leave this out for real X-rays
extraction = { filters = ["original"] }  # leave this out for all 1,311 features

[images.ct]
features = ["burden", "opacity"]
extraction = { filters = ["original"] }  # leave this out for all 1,691 features

[images.screening]
rule = "p"  # the default, "fdr", needs more CTs than there are here
most = 4
"""
XRAY_SHARE = 0.4
CT_SHARE = 0.08
CT_SHAPE = (20, 36, 44)


def with_scans(hospital: str, table: pd.DataFrame, folder: Path, seed: int) -> pd.DataFrame:
    """Writes the scans under `folder`, and returns the table with their paths."""
    random = np.random.default_rng([abs(seed), *hospital.encode()])
    damage = expit(0.8 * random.normal(size=len(table)) + table["died"].to_numpy() - 0.8)

    def write(image: sitk.Image, name: str, writer: str) -> str:
        try:
            (folder / hospital).mkdir(parents=True, exist_ok=True)
            sitk.WriteImage(image, folder / hospital / name, imageIO=writer)
        except (OSError, RuntimeError) as error:
            raise WardlinkError(f"Cannot write {folder / hospital / name}.") from error
        return f"{hospital}/{name}"

    xrays, cts = [""] * len(table), [""] * len(table)
    for row, stay in enumerate(table["stay_id"]):
        if random.random() < XRAY_SHARE:
            xray = sitk.GetImageFromArray(chest_xray(random, damage[row], Scanner()))
            xrays[row] = write(xray, f"{stay}.png", "PNGImageIO")
        if random.random() < CT_SHARE:
            ct = chest_phantom(int(random.integers(2**32)), damage[row], CT_SHAPE).ct
            cts[row] = write(ct, f"{stay}.nii.gz", "NiftiImageIO")
    return table.assign(xray=xrays, ct=cts)
