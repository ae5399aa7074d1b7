"""The ranking SVM's loss and Harrell's C: sums over a site's comparable pairs, in O(n log n).

A pair (i, j) is comparable when i has the event, and j lasts longer or is censored at the same time.
Rows are in order of time, with events before censorings at equal times.
"""

import numpy as np

from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.jit import kernel


@kernel
def tree_add(tree: Floats, position: int, value: float) -> None:
    """A Fenwick tree of (count, sum) by rank of score."""
    position += 1
    while position < len(tree):
        tree[position, 0] += 1
        tree[position, 1] += value
        position += position & -position


@kernel
def tree_below(tree: Floats, position: int) -> tuple[float, float]:
    count, total = 0.0, 0.0
    while position > 0:
        count += tree[position, 0]
        total += tree[position, 1]
        position -= position & -position
    return count, total


@kernel
def first_later(time: Floats, event: Flags) -> Integers:
    """For each event, the first row that is comparable with it. All rows after that one are too."""
    first = np.empty(len(time), np.int64)
    for row in range(len(time) - 1, -1, -1):
        tied = row + 1 < len(time) and event[row + 1] and time[row + 1] == time[row]
        first[row] = first[row + 1] if tied else row + 1
    return first


@kernel
def _ranking_loss(first: Integers, event: Flags, scores: Floats, orders: Integers) -> tuple[Floats, Floats]:
    models, patients = scores.shape
    values, slopes = np.zeros(models), np.zeros((models, patients))
    rank, clear, close = np.empty((3, patients), np.int64)
    for model in range(models):
        score, order = scores[model], orders[model]
        # A pair falls short when rank[j] >= clear[i], which is when rank[i] < close[j].
        low = 0
        for place in range(patients):
            rank[order[place]] = place
            while low < patients and score[order[low]] <= score[order[place]] - 1:
                close[order[low]] = place
                low += 1
            clear[order[place]] = low
        for place in range(low, patients):
            close[order[place]] = patients

        later, entered = np.zeros((patients + 1, 2)), patients
        for row in range(patients - 1, -1, -1):
            if event[row]:
                while entered > first[row]:
                    entered -= 1
                    tree_add(later, patients - 1 - rank[entered], score[entered])
                count, total = tree_below(later, patients - clear[row])
                shortfall = count * (1 - score[row]) + total
                slopes[model, row] -= shortfall / patients
                values[model] += shortfall / patients
        earlier, entered = np.zeros((patients + 1, 2)), 0
        for row in range(patients):
            while entered < row and (not event[entered] or first[entered] <= row):
                if event[entered]:
                    tree_add(earlier, rank[entered], score[entered])
                entered += 1
            count, total = tree_below(earlier, close[row])
            slopes[model, row] += (count * (1 + score[row]) - total) / patients
        # The sum of squared shortfalls is their sum plus the inner product of scores and slopes.
        for row in range(patients):
            values[model] += slopes[model, row] * score[row]
        values[model] /= 2
    return values, slopes


def ranking_loss(time: Floats, event: Flags, scores: Floats) -> tuple[Floats, Floats]:
    """Sum over comparable pairs of max(0, 1 - (s_i - s_j))^2 / 2n. Dividing by n bounds a patient's part."""
    return _ranking_loss(first_later(time, event), event, scores, np.argsort(scores, axis=1))


@kernel
def _concordant_pairs(first: Integers, event: Flags, rank: Integers) -> tuple[float, float]:
    later, entered = np.zeros((len(rank) + 1, 2)), len(rank)
    concordant, pairs = 0.0, 0.0
    for row in range(len(rank) - 1, -1, -1):
        if event[row]:
            while entered > first[row]:
                entered -= 1
                tree_add(later, rank[entered], 0.0)
            concordant += (tree_below(later, rank[row])[0] + tree_below(later, rank[row] + 1)[0]) / 2
            pairs += len(rank) - entered
    return concordant, pairs


def concordance(time: Floats, event: Flags, score: Floats) -> float:
    """Harrell's C, a tie in score counting a half. NaN when no pair is comparable."""
    rank = np.unique(score, return_inverse=True)[1]
    concordant, pairs = _concordant_pairs(first_later(time, event), event, rank)
    return concordant / pairs if pairs else np.nan
