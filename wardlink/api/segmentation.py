"""Segmenting one CT."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from wardlink_client.images import ImageSource
from wardlink_client.segmentation.choosing import choose_method
from wardlink_client.segmentation.pipeline import OUTPUT_FILES, Segmented, Supplied, segment_ct
from wardlink_common.devices import Device, using_device
from wardlink_common.errors import WardlinkError
from wardlink_common.files import check_output_folder, refuse_overwriting
from wardlink_common.study.segmentation import Numbering

FilePath = str | PathLike[str]


def segment(
    ct: ImageSource,
    *,
    lungs: ImageSource | None = None,
    lobes: ImageSource | None = None,
    opacities: ImageSource | None = None,
    model: FilePath | Sequence[FilePath] | None = None,
    lobe_numbering: Numbering | None = None,
    lungmask_weights: FilePath | None = None,
    device: Device = "auto",
    out: FilePath | None = None,
) -> Segmented:
    """Find the lungs and opacities of a chest CT, and measure the 64 burden features.

    Images and masks are paths or SimpleITK images; `ct` may be a DICOM folder. `model` is a trained segmenter's
    safetensors file, one each for opacities and lobes, or a model.wardlink, whose study's method is then used.
    Without a model or a mask, opacities come from the threshold baseline and lobes are unknown.
    The result has `.lungs`, `.lobes`, `.opacities`, `.burden` and `.flags`. With `out`, it is saved to that folder.
    """
    models = [Path(model)] if isinstance(model, str | PathLike) else [Path(path) for path in model or ()]
    supplied = Supplied(lungs, lobes, opacities, None if lungmask_weights is None else Path(lungmask_weights))
    with using_device(device):
        method = choose_method(models, supplied, lobe_numbering)
        if out is not None:
            _check_folder(Path(out), [ct, lungs, lobes, opacities], method.lobes != "none")
        result = segment_ct(ct, method, supplied)
    if out is not None:
        result.save(Path(out))
    return result


def _check_folder(folder: Path, inputs: list[ImageSource | None], writes_lobes: bool) -> None:
    check_output_folder(folder)
    for name in OUTPUT_FILES:
        refuse_overwriting(folder / name, [Path(source) for source in inputs if isinstance(source, str | PathLike)])
    if not writes_lobes and (folder / "lobes.nii.gz").exists():
        raise WardlinkError(f"{folder} holds lobes.nii.gz, which would not match the new masks. Choose another folder.")
