"""A scan as the network sees it: the lungs' bounding box, slice by slice, at a fixed size."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from wardlink_client.images.boxes import Box, bounding_box
from wardlink_common.arrays import Bytes, Floats

WINDOW = (-1100, 300)
MARGIN_MM = 12.0
"""Room for consolidation that the lung mask missed."""
NEIGHBOUR_MM = 3.0


@dataclass(frozen=True)
class Slices:
    pixels: Tensor
    """(slices, size, size) bytes, spanning the window."""
    box: Box
    gap: int
    """How many slices away the two neighbours lie."""

    @property
    def size(self) -> int:
        return self.pixels.shape[-1]

    def with_neighbours(self, index: Tensor) -> Tensor:
        """(len(index), 3, size, size) bytes"""
        return self.pixels[(index[:, None] + torch.tensor([-self.gap, 0, self.gap])).clamp(0, len(self.pixels) - 1)]


def cut_slices(hu: NDArray[Any], lungs: Bytes, spacing: Floats, size: int) -> Slices:
    box = bounding_box(lungs, np.rint(MARGIN_MM / spacing).astype(np.int64))
    pixels = torch.empty((len(hu[box]), size, size), dtype=torch.uint8)
    for source, target in zip(hu[box], pixels, strict=True):
        scaled = (torch.from_numpy(source.astype(np.float32)).clamp_(*WINDOW) - WINDOW[0]) * (255 / np.ptp(WINDOW))
        target[:] = functional.interpolate(scaled[None, None], size, mode="bilinear", antialias=True)[0, 0].round()
    return Slices(pixels, box, max(1, round(NEIGHBOUR_MM / spacing[0])))


def network_input(pixels: Tensor, device: str) -> Tensor:
    """From -1 to 1."""
    return pixels.to(device).float() / 127.5 - 1
