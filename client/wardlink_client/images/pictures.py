"""PNG, JPEG and TIFF. Their dots per inch describe a print, not a patient, so a pixel counts as 1 mm."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from wardlink_common.errors import DataError

_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0


def read_picture(path: Path, labels: bool) -> NDArray[Any]:
    """Rows x columns, with a last axis of channels if there are several. A mask keeps its palette's numbers."""
    try:
        with Image.open(path) as file:
            if file.format == "TIFF" and getattr(file, "n_frames", 1) > 1:
                raise DataError(f"{path} holds several pages and no slice spacing. Save it as NIfTI or NRRD.")
            if len(file.getbands()) > 1 and ";16" in str(file.tile):  # Pillow would keep only the upper 8 bits
                raise DataError(f"{path} has several channels of 16 bits. Save it as a plain grey picture.")
            # Pillow inverts such a TIFF itself only up to 8 bits.
            negative = file.mode.startswith("I;16") and file.getexif().get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO
            picture = ImageOps.exif_transpose(file)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise DataError(f"Cannot read the picture {path}: {error}") from error
    if picture.mode in ("CMYK", "YCbCr") or (picture.mode == "P" and not labels):
        picture = picture.convert("RGB")
    pixels = np.asarray(picture.convert("L") if picture.mode == "1" else picture)
    pixels = pixels.astype(pixels.dtype.newbyteorder("="))
    return ~pixels if negative else pixels


def grey(channels: NDArray[Any], name: str) -> NDArray[Any]:
    """The grey image that was stored in colour. A little colour, as of a marker or from compression, may remain."""
    if channels.shape[-1] > 4:
        raise DataError(f"{name} has {channels.shape[-1]} values for each voxel; one is needed.")
    if channels.shape[-1] < 3:
        return channels[..., 0]
    red, green, blue = (channels[..., index] for index in range(3))
    brightest = np.maximum(np.maximum(red, green), blue)
    colour = brightest - np.minimum(np.minimum(red, green), blue)
    if not colour.any():
        return red
    if np.mean(colour > 0.1 * brightest.max()) > 0.05:
        raise DataError(f"{name} is a colour picture. A grey image is needed.")
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return np.asarray(luma if channels.dtype.kind == "f" else np.rint(luma), channels.dtype)
