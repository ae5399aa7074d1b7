"""Values become grey levels, numbered from 1. Each filtered image is binned on its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardlink_client.radiomics.processor import Levels
from wardlink_client.radiomics.sample import Sample, look_up
from wardlink_common.arrays import Floats
from wardlink_common.errors import DataError
from wardlink_common.jit import kernel
from wardlink_common.study.extraction import MOST_LEVELS, Extraction


def grey_levels(sample: Sample, settings: Extraction, image_name: str) -> Levels:
    low, high = sample.limits
    if not (np.isfinite(low) and np.isfinite(high)):
        raise DataError(f"The image is NaN or infinite near the region, within reach of the filter {image_name}.")
    if settings.bin_count is not None:
        edges = np.histogram_bin_edges([low, high], settings.bin_count).astype(np.float64)
    else:
        width = settings.bin_width
        if (needed := float(high) // width - float(low) // width + 1) > MOST_LEVELS:
            raise DataError(
                f"The {image_name} image runs from {low:.6g} to {high:.6g}, which makes {needed:.0f} bins of width "
                f"{width:g}; the limit is {MOST_LEVELS}. Use a wider bin, a bin count or a window."
            )
        edges = np.arange(low - low % width, float(high) + 2 * width, width, dtype=np.float64)
    per_unit = (len(edges) - 1) / (edges[-1] - edges[0])
    levels = np.empty(len(sample.values), np.uint16)
    _assign(sample.values, edges[0], per_unit, np.concatenate([[-np.inf], edges[1:-1], [np.inf]]), levels)
    return levels if sample.codes is None else look_up(levels, sample.codes)


@kernel
def _assign(values: NDArray[Any], lowest: float, per_unit: float, edges: Floats, levels: Levels) -> None:
    """Arithmetic finds the nearest edge, and comparing with it settles the side exactly."""
    last = len(edges) - 1.0
    for i in range(len(values)):
        levels[i] = np.int32(min((values[i] - lowest) * per_unit + 0.5, last))
    for i in range(len(values)):
        levels[i] += values[i] >= edges[levels[i]]
