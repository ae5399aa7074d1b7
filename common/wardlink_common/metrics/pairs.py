"""Concordance (Harrell's C, Uno's C and the AUC), with each row's part in it."""

from dataclasses import dataclass

import numpy as np

from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.jit import kernel
from wardlink_common.losses.ranking import first_later, tree_add, tree_below


@dataclass(frozen=True)
class Pairs:
    """Per row, the weight of the comparable pairs that it is in, as a share of all pairs; each sums to two."""

    share: Floats
    concordant: Floats
    """(models, rows). The part of `share` that the model orders rightly, a tie counting a half."""
    event: Flags

    @property
    def concordance(self) -> Floats:
        return np.asarray(self.concordant.sum(axis=1) / 2)

    @property
    def influence(self) -> Floats:
        """(models, rows). For a binary outcome, its sums of products are DeLong's covariances."""
        size = np.where(self.event, self.event.sum(), (~self.event).sum())
        deviation = self.concordant - self.concordance[:, None] * self.share
        return np.asarray(deviation * np.sqrt(size / np.maximum(size - 1, 1)))


def count_pairs(time: Floats, event: Flags, scores: Floats, weights: Floats | None = None) -> Pairs | None:
    """A pair has the weight of its earlier row. None when no pair is comparable."""
    if not event.any():
        return None
    first, weights = first_later(time, event), np.ones(len(time)) if weights is None else weights
    found = [_count(first, event, np.unique(score, return_inverse=True)[1], weights) for score in scores]
    total = found[0][0].sum() / 2
    return Pairs(found[0][0] / total, np.stack([right for _, right in found]) / total, event) if total else None


def count_case_pairs(case: Flags, scores: Floats, weights: Floats | None = None) -> Pairs | None:
    """Every case against every other row, which gives an AUC. The cases must come first."""
    return count_pairs((~case).astype(np.float64), case, scores, weights)


def by_patient(values: Floats, patient: Integers) -> Floats:
    """Adds up each patient's rows, along the last axis. Variances from such sums allow for repeated rows."""
    sums = [np.bincount(patient, row) for row in np.atleast_2d(values)]
    return np.asarray(sums if values.ndim > 1 else sums[0], np.float64)


def standard_error(influence: Floats, patient: Integers) -> Floats:
    return np.asarray(np.sqrt((by_patient(influence, patient) ** 2).sum(axis=-1)))


@kernel
def _count(first: Integers, event: Flags, rank: Integers, weights: Floats) -> tuple[Floats, Floats]:
    rows = len(rank)
    pairs, right = np.zeros(rows), np.zeros(rows)
    later, entered = np.zeros((rows + 1, 2)), rows
    for row in range(rows - 1, -1, -1):
        if event[row]:
            while entered > first[row]:
                entered -= 1
                tree_add(later, rank[entered], 0.0)
            pairs[row] = weights[row] * (rows - entered)
            right[row] = weights[row] * (tree_below(later, rank[row])[0] + tree_below(later, rank[row] + 1)[0]) / 2
    earlier, entered, total = np.zeros((rows + 1, 2)), 0, 0.0
    for row in range(rows):
        while entered < row and (not event[entered] or first[entered] <= row):
            if event[entered]:
                tree_add(earlier, rank[entered], weights[entered])
                total += weights[entered]
            entered += 1
        pairs[row] += total
        right[row] += total - (tree_below(earlier, rank[row])[1] + tree_below(earlier, rank[row] + 1)[1]) / 2
    return pairs, right
