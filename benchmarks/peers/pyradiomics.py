"""PyRadiomics with the parameters that match our presets."""

import sys
from pathlib import Path

import numpy as np
import radiomics.featureextractor  # noqa: F401  (imported here, off the clock of the call)
import SimpleITK as sitk

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from pyradiomics_peer import preset_parameters, pyradiomics_features


def extract(clock):
    arrays = np.load("arrays.npz")
    image, region = sitk.GetImageFromArray(arrays["voxels"]), sitk.GetImageFromArray(arrays["mask"])
    image.SetSpacing(arrays["spacing"].tolist())
    region.CopyInformation(image)
    with clock:
        return {"PyRadiomics": pyradiomics_features(image, region, preset_parameters(image.GetDimension()))}
