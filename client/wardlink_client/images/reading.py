"""Any supported file, DICOM folder or SimpleITK image as one grey image in two or three dimensions."""

import gzip
import shutil
import tempfile
import zlib
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk

from wardlink_client.images.grids import on_grid_of, unplaced, without_single_axes
from wardlink_common.errors import DataError

ImageSource: TypeAlias = str | PathLike[str] | sitk.Image

_PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
_VOLUMES = {
    "NiftiImageIO": (".nii", ".nii.gz"),
    "NrrdImageIO": (".nrrd", ".nhdr"),
    "MetaImageIO": (".mha", ".mhd"),
}


def name_of(source: ImageSource, role: str) -> str:
    return f"The {role}" if isinstance(source, sitk.Image) else str(source)


def read_image(source: ImageSource) -> sitk.Image:
    """CT is in Hounsfield units. A volume of one slice is returned as a 2D image."""
    image = without_single_axes(load(source, labels=False))
    if image.GetDimension() > 3:
        raise DataError(f"{name_of(source, 'image')} has {image.GetDimension()} dimensions. Save one volume of it.")
    return image


def load(source: ImageSource, labels: bool) -> sitk.Image:
    """One value for each voxel."""
    if not isinstance(source, str | PathLike | sitk.Image):
        raise DataError(
            f"An image or mask must be a path or a SimpleITK image, not {type(source).__name__}. "
            "For an array, use SimpleITK.GetImageFromArray and set its spacing."
        )
    name = name_of(source, "mask" if labels else "image")
    image = source if isinstance(source, sitk.Image) else _read_file(Path(source), labels)
    if "complex" in image.GetPixelIDTypeAsString():
        raise DataError(f"{name} holds complex numbers.")
    if "vector" not in image.GetPixelIDTypeAsString():
        return image
    from wardlink_client.images.pictures import grey

    channels = sitk.GetArrayViewFromImage(image).reshape(*image.GetSize()[::-1], -1)
    if labels and image.GetDimension() == 2 and channels.shape[-1] in (3, 4) and np.ptp(channels[..., :3], -1).any():
        plain = on_grid_of(image, channels[..., :3].astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32))
    elif labels and image.GetDimension() > 2 and np.ptp(channels, -1).any():
        raise DataError(f"{name} has {channels.shape[-1]} layers. Save the one to use as a mask of its own.")
    else:
        plain = on_grid_of(image, grey(channels, name))
    for key in image.GetMetaDataKeys():
        plain.SetMetaData(key, image.GetMetaData(key))
    return plain


def check_present(path: Path) -> None:
    try:
        path.stat()
    except OSError as error:
        cause = "there is no such file or folder" if isinstance(error, FileNotFoundError) else error.strerror
        raise DataError(f"Cannot read {path}: {cause}.") from error


def _read_file(path: Path, labels: bool) -> sitk.Image:
    check_present(path)
    name = path.name.lower() if path.is_file() else ""
    for reader, endings in _VOLUMES.items():
        if name.endswith(endings):
            return _read_volume(path, reader)
    if name.endswith(_PICTURES):
        from wardlink_client.images.pictures import read_picture

        return unplaced(read_picture(path, labels))

    from wardlink_client.images.dicom import read_dicom
    from wardlink_client.images.dicom_files import looks_like_dicom, reading_dicom

    with reading_dicom(path):
        if not looks_like_dicom(path):
            raise DataError(f"{path} is not DICOM, NIfTI, NRRD, MHA, PNG, JPEG or TIFF.")
    return read_dicom(path)


def _read_volume(path: Path, reader: str) -> sitk.Image:
    try:
        with ExitStack() as stack:
            alone = str(path)
            # Asked for x.nii.gz, ITK takes the voxels from an x.nii that lies beside it.
            if path.suffix.lower() == ".gz" and path.with_suffix("").exists():
                alone = shutil.copy(alone, stack.enter_context(tempfile.TemporaryDirectory()))
            image: sitk.Image = sitk.ReadImage(alone, imageIO=reader)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[-1].split("): ")[-1]
        raise DataError(f"Cannot read {path}: it is damaged, or is not what its name says. {cause}") from error
    if reader == "NiftiImageIO":
        _refuse_cut_short(path, image)
    return image


def _refuse_cut_short(path: Path, image: sitk.Image) -> None:
    """ITK reads a NIfTI file that ends early without complaint, and makes up the rest."""
    stored_bits = image.GetNumberOfPixels() * int(image.GetMetaData("bitpix"))
    needed = int(float(image.GetMetaData("vox_offset"))) + stored_bits // 8
    try:
        with path.open("rb") as file:
            zipped = file.read(2) == b"\x1f\x8b"
            size = file.seek(-4, 2) + 4
            # A whole gzip file ends with its length, which spares unpacking it again.
            if zipped and (size := int.from_bytes(file.read(), "little")) != needed:
                with gzip.open(path) as unpacked:
                    size = unpacked.seek(0, 2)
    except (EOFError, OSError, zlib.error):
        size = 0
    if size < needed:
        raise DataError(f"{path} is cut short. Copy it again.")
