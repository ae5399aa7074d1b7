"""One scan's features. The engines are imported on first use, since a cached scan needs none of them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL.Image import Resampling, fromarray

from wardlink_client.images import read_image, read_mask
from wardlink_client.scans.store import PRIVATE, Measured
from wardlink_common.errors import DataError
from wardlink_common.study.images import Ct, Xray

MOST_ASPECT = 4
IMPLAUSIBLE = "implausible lungs"
NO_LOBES = "no lobes, so the lobe features are missing"


def measure_xray(xray: Xray, files: Mapping[str, Path]) -> Measured:
    from wardlink_client.radiomics import extract

    image = read_image(files["image"])
    mask = read_mask(files["mask"], image) if "mask" in files else None
    if image.GetDimension() != 2:
        raise DataError("It is a volume, and an X-ray is one picture.")
    if xray.width != "stored":
        mask = None if mask is None else _resized(mask, xray.width, Resampling.NEAREST)
        image = _resized(image, xray.width, Resampling.BILINEAR)
    features = extract(image, mask, xray.extraction)
    if features.reason:
        raise DataError(features.reason)
    return Measured(list(features.values()), {})


def _resized(image: sitk.Image, width: int, resampling: Resampling) -> sitk.Image:
    """With square pixels that count as 1 mm, so that a DICOM file and its copy as a PNG give the same features."""
    across, down = np.multiply(image.GetSize(), image.GetSpacing())
    if not 1 / MOST_ASPECT < down / across < MOST_ASPECT:
        raise DataError("It is too long and thin to be a chest X-ray.")
    picture = fromarray(sitk.GetArrayFromImage(image).astype(np.float32))
    return sitk.GetImageFromArray(np.asarray(picture.resize((width, round(width * down / across)), resampling)))


def measure_ct(ct: Ct, files: Mapping[str, Path], lungmask_weights: Path | None, review: Path) -> Measured:
    from wardlink_client.segmentation.pipeline import Supplied, segment_ct

    image, method = read_image(files["image"]), ct.segmentation
    if (method.lobes == "masks" and "lobes" not in files) or (method.lobes == "lungmask" and not lungmask_weights):
        method = method.model_copy(update={"lobes": "none", "lobe_numbering": None, "lungmask_sha256": None})
    supplied = Supplied(files.get("lungs"), files.get("lobes"), files.get("opacities"), lungmask_weights)
    found = segment_ct(image, method, supplied)
    values, remarks = [], {}
    if "burden" in ct.features:
        values += [found.burden[name] for name in ct.segmentation.burden_names()]
        if ct.segmentation.lobes != "none" and found.lobes is None:
            remarks[NO_LOBES] = ""
    if "opacity" in ct.features:
        from wardlink_client.radiomics import extract

        # Wavelet bands follow the stored axes, which differ between DICOM and NIfTI. Clear lungs give missing values.
        values += extract(sitk.DICOMOrient(image, "LPS"), found.opacities, ct.extraction).values()
    if found.flags:
        found.save(review, PRIVATE)
        remarks[IMPLAUSIBLE] = f"{' '.join(found.flags)} The masks and an overlay are in {review}."
    return Measured(values, remarks)
