"""One CT and a study's method in; masks, burden features and doubts out."""

import math
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from wardlink_client.images import ImageSource
from wardlink_client.images.reading import name_of
from wardlink_client.segmentation.burden import measure_burden
from wardlink_client.segmentation.lobes import SIDE_OF_LOBE, lungmask_lobes, renumber_lobes
from wardlink_client.segmentation.lungs import add_to_lungs, find_lungs, name_sides
from wardlink_client.segmentation.overlay import overlay_png
from wardlink_client.segmentation.plausibility import doubts_about
from wardlink_client.segmentation.scan import Scan
from wardlink_client.segmentation.threshold import threshold_opacities
from wardlink_common.arrays import Bytes
from wardlink_common.devices import choose_device
from wardlink_common.errors import DataError
from wardlink_common.files import write_atomically
from wardlink_common.segmenter.weights import SegmenterWeights, read_weights
from wardlink_common.study.segmentation import Segmentation, Target

OUTPUT_FILES = ("lungs.nii.gz", "opacities.nii.gz", "lobes.nii.gz", "overlay.png", "burden.csv")


@dataclass(frozen=True)
class Supplied:
    """What a site has for one CT. Lobes and opacities are read only if the method asks for masks."""

    lungs: ImageSource | None = None
    """Replaces the lungs that would be found: 1 for right and 2 for left, or one label for both."""
    lobes: ImageSource | None = None
    opacities: ImageSource | None = None
    lungmask_weights: Path | None = None


class Segmented:
    """`lungs` (1 right, 2 left), `lobes` (1 to 5, or None) and `opacities` (1) lie on the CT's own grid."""

    def __init__(
        self, scan: Scan, method: Segmentation, lungs: Bytes, lobes: Bytes | None, opacities: Bytes, doubts: list[str]
    ) -> None:
        self._scan, self._lungs, self._lobes, self._opacities = scan, lungs, lobes, opacities
        self.method = method
        self.burden = measure_burden(scan.hu, scan.spacing, lungs, lobes, opacities)
        self.flags = (*doubts_about(lungs, scan.spacing), *doubts)

    @cached_property
    def lungs(self) -> sitk.Image:
        return self._scan.as_image(self._lungs)

    @cached_property
    def lobes(self) -> sitk.Image | None:
        return None if self._lobes is None else self._scan.as_image(self._lobes)

    @cached_property
    def opacities(self) -> sitk.Image:
        return self._scan.as_image(self._opacities)

    def labels(self, target: Target) -> Bytes:
        """In the standard orientation."""
        if target == "opacities":
            return self._opacities
        return np.zeros_like(self._lungs) if self._lobes is None else self._lobes

    def overlay(self) -> bytes:
        """A PNG file."""
        return overlay_png(self._scan.hu, self._scan.spacing, self._lungs, self._lobes, self._opacities)

    def save(self, folder: Path, mode: int = 0o666) -> None:
        masks = [None if mask is None else _nifti(mask) for mask in (self.lungs, self.opacities, self.lobes)]
        values = ("" if math.isnan(value) else str(value) for value in self.burden.values())
        table = f"{','.join(self.burden)}\n{','.join(values)}\n".encode()
        contents = zip(OUTPUT_FILES, [*masks, self.overlay(), table], strict=True)
        write_atomically({folder / name: content for name, content in contents if content is not None}, mode)


def _nifti(mask: sitk.Image) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mask.nii.gz")
        sitk.WriteImage(mask, path, imageIO="NiftiImageIO")
        return path.read_bytes()


def segment_ct(ct: ImageSource, method: Segmentation, supplied: Supplied | None = None) -> Segmented:
    return segment_scan(Scan(ct), method, supplied)


def segment_scan(scan: Scan, method: Segmentation, supplied: Supplied | None = None) -> Segmented:
    supplied = supplied or Supplied()
    lobes = _outside_lobes(scan, method, supplied)
    if supplied.lungs is not None:
        lungs = name_sides(scan.read_labels(supplied.lungs), scan.spacing, name_of(supplied.lungs, "lung mask"))
    else:
        lungs = find_lungs(scan.hu, scan.spacing) if lobes is None else SIDE_OF_LOBE[lobes]

    doubts = []
    if method.opacities == "threshold":
        opacities = threshold_opacities(scan.hu, lungs, scan.spacing)
    else:
        if method.opacity_weights is not None:
            opacities = apply_network(read_weights(method.opacity_weights, "opacities"), scan, lungs)
        else:
            opacities = scan.read_region(_required(supplied.opacities, "opacities"))
        if supplied.lungs is None and lobes is None:  # the classical method's lungs may lack dense consolidation
            lungs = add_to_lungs(lungs, opacities, scan.spacing)
        marked = np.count_nonzero(opacities)
        opacities &= lungs > 0
        if method.opacities == "masks" and (within := np.count_nonzero(opacities)) < 0.9 * marked:
            doubts.append(f"{1 - within / marked:.0%} of the opacity mask lies outside the lungs.")

    if method.lobe_weights is not None:
        lobes = apply_network(read_weights(method.lobe_weights, "lobes"), scan, lungs)
    elif lobes is not None and supplied.lungs is not None:
        lobes *= SIDE_OF_LOBE[lobes] == lungs
    return Segmented(scan, method, lungs, lobes, opacities, doubts)


def _outside_lobes(scan: Scan, method: Segmentation, supplied: Supplied) -> Bytes | None:
    """Lobes that another tool found. They then define the lungs."""
    if method.lobe_numbering is not None:
        source = _required(supplied.lobes, "lobes")
        return renumber_lobes(scan.read_labels(source), method.lobe_numbering, name_of(source, "lobe mask"))
    if method.lobes == "lungmask":
        from wardlink_client.segmentation.inference import gpu_agrees

        return lungmask_lobes(scan.hu, supplied.lungmask_weights, method.lungmask_sha256, choose_device(gpu_agrees))
    return None


def _required(mask: ImageSource | None, target: str) -> ImageSource:
    if mask is None:
        raise DataError(f"The study takes {target} from masks, and there is none for this CT.")
    return mask


def apply_network(weights: SegmenterWeights, scan: Scan, lungs: Bytes) -> Bytes:
    from wardlink_client.segmentation.inference import predict_labels  # torch is slow to import
    from wardlink_client.segmentation.slices import cut_slices

    labels = np.zeros_like(lungs)
    if lungs.any():
        slices = cut_slices(scan.hu, lungs, scan.spacing, weights.design.size)
        labels[slices.box] = predict_labels(weights, slices, lungs[slices.box])
    return labels
