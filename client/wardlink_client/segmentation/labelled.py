"""A site's labelled scans, in a study that trains a network."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from wardlink_client.segmentation.lobes import renumber_lobes
from wardlink_client.segmentation.lungs import find_lungs
from wardlink_client.segmentation.pipeline import segment_scan
from wardlink_client.segmentation.scan import Scan
from wardlink_common.arrays import Bytes, Integers
from wardlink_common.errors import DataError
from wardlink_common.study.segmentation import Segmentation, Segmenter

if TYPE_CHECKING:
    from wardlink_client.segmentation.training import Example


def read_labelled(image: str, mask: str, plan: Segmenter) -> tuple[Scan, Bytes]:
    if not image or not mask:
        raise DataError(f"Every row needs a path in the columns '{plan.image}' and '{plan.mask}'.")
    scan = Scan(image)
    if plan.lobe_numbering is None:
        return scan, scan.read_region(mask)
    return scan, renumber_lobes(scan.read_labels(mask), plan.lobe_numbering, mask)


def labelled_problems(texts: dict[str, tuple[str, ...]], plan: Segmenter) -> list[str]:
    """Why some of a cohort's scans could not be trained on, for the site's check before approval."""
    problems = []
    for image, mask in zip(texts[plan.image], texts[plan.mask], strict=True):
        try:
            read_labelled(image, mask, plan)
        except DataError as error:
            problems.append(str(error))
    return list(dict.fromkeys(problems))


def read_example(image: str, mask: str, plan: Segmenter, size: int) -> "Example":
    from wardlink_client.segmentation.slices import cut_slices
    from wardlink_client.segmentation.training import make_example

    scan, labels = read_labelled(image, mask, plan)
    slices = cut_slices(scan.hu, find_lungs(scan.hu, scan.spacing), scan.spacing, size)
    return make_example(slices, labels, plan.target)


def patient_dice(pairs: Sequence[tuple[str, str]], plan: Segmenter, weights: bytes) -> list[float]:
    """Of the network and of the baseline (0 for lobes), as `wardlink segment` runs them, over all of a patient's scans.

    For lobes it is the mean over lobes. Finding nothing where there is nothing scores 1.
    """
    if plan.target == "opacities":
        methods = [Segmentation(opacities="network", opacity_weights=weights), Segmentation()]
    else:
        methods = [Segmentation(lobes="network", lobe_weights=weights)]
    shared, total = np.zeros((2, len(methods), 5))
    for pair in pairs:
        scan, truth = read_labelled(*pair, plan)
        for index, method in enumerate(methods):
            found = segment_scan(scan, method).labels(plan.target)
            shared[index] += _count_labels(found[(found > 0) & (found == truth)])
            total[index] += _count_labels(found[found > 0]) + _count_labels(truth[truth > 0])
    dice = [
        np.mean(2 * both[each > 0] / each[each > 0]) if each.any() else 1
        for both, each in zip(shared, total, strict=True)
    ]
    return [*map(float, dice), 0.0][:2]


def _count_labels(labels: Bytes) -> Integers:
    return np.bincount(labels, minlength=6)[1:]
