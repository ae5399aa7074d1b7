"""The reduced COVID-19 CT volumes of Ma et al. (2021) as images. They carry no geometry, so it is estimated."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

FIELD_OF_VIEW_MM = 370
LENGTH_MM = 300
HEAD_FIRST = {"radiopaedia_7_85703_0"}


def read_case(path: Path) -> tuple[sitk.Image, sitk.Image]:
    """The CT and the radiologists' opacities."""
    arrays = np.load(path)
    hu = np.rint(arrays["image"] / 255 * 1500 - 1250).astype(np.int16)
    up, back = -1 if path.stem in HEAD_FIRST else 1, -1 if path.stem.startswith("radiopaedia") else 1
    pair = sitk.GetImageFromArray(hu[::up, ::back]), sitk.GetImageFromArray(arrays["opacity"][::up, ::back])
    for image in pair:
        image.SetSpacing((FIELD_OF_VIEW_MM / 128, FIELD_OF_VIEW_MM / 128, LENGTH_MM / len(hu)))
    return pair
