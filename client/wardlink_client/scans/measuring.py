"""One scan's features. The engines are imported on first use, since a cached scan needs none of them."""

from collections.abc import Mapping
from pathlib import Path

from wardlink_client.images import read_image
from wardlink_client.scans.store import Measured
from wardlink_common.errors import DataError
from wardlink_common.study.images import Ct, Xray

IMPLAUSIBLE = "implausible lungs"
NO_LOBES = "no lobes, so the lobe features are missing"


def measure_xray(xray: Xray, files: Mapping[str, Path]) -> Measured:
    from wardlink_client.radiomics import extract

    features = extract(files["image"], files.get("mask"), xray.extraction)
    if features.reason:
        raise DataError(features.reason)
    return Measured(list(features.values()), {})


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

        values += extract(image, found.opacities, ct.extraction).values()  # all missing if the lungs are clear
    if found.flags:
        found.save(review)
        remarks[IMPLAUSIBLE] = f"{' '.join(found.flags)} The masks and an overlay are in {review}."
    return Measured(values, remarks)
