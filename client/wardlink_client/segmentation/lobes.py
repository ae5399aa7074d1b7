"""Lobes from a site's masks or from lungmask. Ours are 1 to 5: right upper, middle and lower; left upper and lower."""

import hashlib
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardlink_client.segmentation.lungs import LEFT, RIGHT, sideways_centres
from wardlink_common.arrays import Bytes
from wardlink_common.devices import Processor
from wardlink_common.errors import DataError, WardlinkError
from wardlink_common.study.segmentation import Numbering

SIDE_OF_LOBE = np.array([0, RIGHT, RIGHT, RIGHT, LEFT, LEFT], np.uint8)
LABELS: dict[Numbering, tuple[int, ...]] = {
    "wardlink": (1, 2, 3, 4, 5),
    "lungmask": (3, 4, 5, 1, 2),
    "totalsegmentator": (12, 13, 14, 10, 11),
}


def renumber_lobes(labels: NDArray[Any], numbering: Numbering, name: str) -> Bytes:
    lobes = np.zeros(labels.shape, np.uint8)
    for lobe, label in enumerate(LABELS[numbering], 1):
        lobes[labels == label] = lobe
    strays = numbering != "totalsegmentator" and np.count_nonzero(lobes) < np.count_nonzero(labels)  # its other organs
    centres = sideways_centres(lobes, 5)
    # One or two labels are lungs, not lobes.
    if strays or np.isfinite(centres).sum() < 3:
        found = ", ".join(f"{value:g}" for value in np.unique(labels)[:12])
        raise DataError(
            f"{name} holds the labels {found}, but lobes in the numbering '{numbering}' are "
            f"{min(LABELS[numbering])} to {max(LABELS[numbering])}. The numberings are {', '.join(LABELS)}."
        )
    # Ours and lungmask's use the same five labels, but put the odd lobe on opposite sides.
    if numbering != "totalsegmentator" and np.isfinite(centres).all():
        other: Numbering = "lungmask" if numbering == "wardlink" else "wardlink"
        as_other = centres[[LABELS[numbering].index(label) for label in LABELS[other]]]
        if as_other[3:].min() - as_other[:3].max() > max(np.ptp(as_other[:3]), np.ptp(as_other[3:])):
            raise DataError(f"{name} is declared in the numbering '{numbering}', but its lobes lie as in '{other}'.")
    return lobes


def lungmask_lobes(hu: NDArray[Any], weights: Path | None, sha256: str | None, device: Processor) -> Bytes:
    if weights is None:
        raise DataError("The study finds lobes with lungmask, so it needs a local copy of the LTRCLobes weights.")
    if file_sha256(weights) != sha256:
        raise DataError(f"{weights} is not the file of lungmask weights that the study pins: its SHA-256 differs.")
    try:
        with warnings.catch_warnings():  # it would silence our notes too
            from lungmask import LMInferer
    except ImportError as error:
        raise WardlinkError("lungmask is not installed. Run: pip install 'wardlink[lungmask]'") from error

    inferer = LMInferer(modelpath=str(weights), force_cpu=device == "cpu", tqdm_disable=True)
    return renumber_lobes(inferer.apply(hu), "lungmask", "lungmask's result")


def file_sha256(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
