"""The part of an array that a mask occupies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardlink_common.arrays import Integers

Box = tuple[slice, ...]


def bounding_box(mask: NDArray[Any], margin: Integers | int = 0) -> Box:
    """With a margin in voxels, as far as the array reaches. The whole array if the mask is empty."""
    box = []
    for extra in np.broadcast_to(margin, mask.ndim).tolist():
        used = np.asarray(mask.any(axis=tuple(range(1, mask.ndim))))
        start, stop = int(used.argmax()), len(used) - int(used[::-1].argmax())
        box.append(slice(max(start - extra, 0), min(stop + extra, len(used))))
        mask = np.asarray(mask[start:stop].any(axis=0))
    return tuple(box)
