"""A picture of the masks over the CT, for checking by eye. The patient's right is on the left."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from wardlink_client.images.boxes import bounding_box
from wardlink_common.arrays import Bytes, Floats

TILE = 360
_WINDOW = (-1200, 300)
_OPACITY = (255, 0, 200)
_SIDES = {"right lung": (255, 170, 0), "left lung": (0, 200, 255)}
_LOBES = {
    "right upper": (255, 170, 0),
    "right middle": (255, 255, 90),
    "right lower": (255, 80, 50),
    "left upper": (0, 200, 255),
    "left lower": (60, 230, 110),
}


def overlay_png(hu: NDArray[Any], spacing: Floats, lungs: Bytes, lobes: Bytes | None, opacities: Bytes) -> bytes:
    """Eight axial and four coronal slices, spread over the lungs."""
    regions, colours = (lungs, _SIDES) if lobes is None else (lobes, _LOBES)
    heights, depths, _ = bounding_box(lungs)
    axial = np.linspace(heights.stop - 1, heights.start, 10)[1:-1].astype(int)
    coronal = np.linspace(depths.start, depths.stop - 1, 6)[1:-1].astype(int)
    cuts: list[tuple[Any, Floats]] = [(z, spacing[1:]) for z in axial]
    cuts += [(np.s_[::-1, y], spacing[::2]) for y in coronal]
    page = Image.new("RGB", (4 * TILE, 3 * TILE + 30))
    for number, (cut, step) in enumerate(cuts):
        tile = _tile(hu[cut], regions[cut], opacities[cut], step, list(colours.values()))
        page.paste(tile, (number % 4 * TILE, number // 4 * TILE + (TILE - tile.height) // 2))
    for number, (name, colour) in enumerate({**colours, "opacity": _OPACITY}.items()):
        ImageDraw.Draw(page).text((10 + 140 * number, 3 * TILE + 5), name, colour, font_size=18)
    content = io.BytesIO()
    page.save(content, "PNG", compress_level=1)
    return content.getvalue()


def _tile(
    hu: NDArray[Any], regions: Bytes, opaque: Bytes, step: Floats, colours: list[tuple[int, int, int]]
) -> Image.Image:
    extent = hu.shape * step
    height, width = (max(1, round(side)) for side in extent * TILE / extent.max())
    grey = Image.fromarray(np.interp(hu, _WINDOW, (0, 255)).astype(np.uint8))
    pixels = np.array(grey.resize((width, height), Image.Resampling.BILINEAR).convert("RGB"))
    regions, opaque = (
        np.asarray(Image.fromarray(mask).resize((width, height), Image.Resampling.NEAREST))
        for mask in (regions, opaque)
    )
    pixels[opaque > 0] = 0.6 * pixels[opaque > 0] + 0.4 * np.array(_OPACITY)
    for label, colour in enumerate(colours, 1):
        pixels[(regions == label) & ~ndimage.binary_erosion(regions == label)] = colour
    return Image.fromarray(pixels)
