"""The candidate items: boosting's strongest clinical features, each cut into a few bands."""

from dataclasses import dataclass, replace
from typing import Literal, cast

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.learners.boosting import boost
from wardlink_common.learners.training import Training
from wardlink_common.models.points import AtLeast
from wardlink_common.models.trees import EDGES, GAP_LEFT, LEAF
from wardlink_common.preprocessing.bins import fit_bins
from wardlink_common.preprocessing.fold import FLAG_SCALE, NOISE_MARGIN, Columns
from wardlink_common.preprocessing.steps import Preprocessing, Select, Standardise
from wardlink_common.preprocessing.survey import LIMIT
from wardlink_common.questions.columns import FoldMoments

Kind = Literal["number", "flag", "levels"]

BOOSTING_STEPS = 5
MOST_LEARNED_CUTS = 3
APART = 5
"""The fewest bins between two learned cuts."""


@dataclass(frozen=True)
class Item:
    """A feature's bands. Each flag of `flags` (bands, flags) is a column of the itemised training set."""

    feature: str
    kind: Kind

    columns: list[int]
    """Per flag, the column of the plain training set that it cuts."""
    cuts: list[float]
    flags: Floats
    patients: Floats
    """Per band. A missing value counts as the commonest band."""
    levels: tuple[str, ...] = ()


async def itemise(training: Training) -> tuple[Training, list[Item]]:
    """The same patients with the items' flags for columns. A number's flags are cumulative, so a lasso merges bands."""
    items = await _draw_bands(training, await _choose_cuts(training))
    source = np.array([column for item in items for column in item.columns], np.int64)
    if not len(source):
        return training.keep(source), []
    missing = np.concatenate([item.flags[item.patients.argmax()] for item in items])
    held = np.concatenate([item.patients @ item.flags / item.patients.sum() for item in items])
    steps = (
        Select(columns=cast(Select, training.columns.preprocessing.steps[0]).columns[source]),
        AtLeast(cuts=np.array([cut for item in items for cut in item.cuts], np.float64), missing=missing),
        Standardise(centre=held, scale=np.full(len(held), FLAG_SCALE), limit=LIMIT),
    )
    terms = tuple(training.columns.terms[column] for column in source)
    holders = np.minimum(held, 1 - held) * training.patients
    columns = Columns(Preprocessing(steps=steps), terms, np.ones(len(terms), np.bool_), holders)
    return replace(training, columns=columns, bins=await fit_bins(training.federation, training.rows, columns)), items


async def _choose_cuts(training: Training) -> dict[str, list[tuple[int, float]]]:
    """Per candidate feature, its (column, cut) pairs, in the feature's own unit."""
    settings, columns = training.federation.study.learners.bedside, training.columns
    gains = np.zeros((training.width, EDGES + 1))
    for trees in await boost(training, BOOSTING_STEPS):
        split = trees.splits.column != LEAF
        np.add.at(gains, (trees.splits.column[split], trees.splits.edge[split] % GAP_LEFT), trees.gains[split])
    scaling = next(step for step in columns.preprocessing.steps if isinstance(step, Standardise))

    def cuts(column: int) -> list[float]:
        if columns.is_flag[column]:
            return [0.5]
        edges = scaling.centre[column] + scaling.scale[column] * training.bins.edges[column]
        declared = settings.cuts.get(columns.terms[column].feature)
        return sorted(set(declared or [round_cut(edges[at], scaling.scale[column]) for at in _peaks(gains[column])]))

    usable = {
        feature: [column for column in own if columns.terms[column].role != "missing"]
        for feature, own in columns.by_feature().items()
        if columns.terms[own[0]].group == "clinical" and columns.terms[own[0]].role != "missing"
    }
    strongest = sorted(usable, key=lambda feature: -gains[usable[feature], :EDGES].sum())[: settings.candidates]
    return {name: [(column, cut) for column in usable[name] for cut in cuts(column)] for name in strongest}


def _peaks(gains: Floats) -> list[int]:
    """The edges around which the trees gained most; the median's, if they never cut the column."""
    smooth, peaks = np.convolve(gains[:EDGES], [1, 2, 1], "same"), list[int]()
    for edge in np.argsort(-smooth, kind="stable").tolist():
        if smooth[edge] > smooth.max() / 10 and all(abs(edge - other) >= APART for other in peaks):
            peaks.append(edge)
    return peaks[:MOST_LEARNED_CUTS] or [EDGES // 2]


def round_cut(value: float, sd: float) -> float:
    """To the coarsest step of 1, 2 or 5 times a power of ten that is at most 0.4 SD."""
    power = 10 ** np.floor(np.log10(0.4 * sd))
    step = power * max(size for size in (1, 2, 5) if size == 1 or size * power <= 0.4 * sd)
    return float(f"{round(value / step) * step:.12g}")


async def _draw_bands(training: Training, cuts: dict[str, list[tuple[int, float]]]) -> list[Item]:
    """A band with too few patients joins its neighbour."""
    if not cuts:
        return []
    federation, columns = training.federation, training.columns
    source, values = zip(*(pair for pairs in cuts.values() for pair in pairs), strict=True)
    question = FoldMoments(
        rows=training.rows,
        columns=cast(Select, columns.preprocessing.steps[0]).columns[list(source)],
        centre=np.nextafter(values, -np.inf),
        reach=np.ones(len(values)),
    )
    sums = await federation.total(question)
    counts = iter(zip(sums[0].tolist(), sums[3].tolist(), strict=True))
    fewest, items = federation.policy.min_patients + NOISE_MARGIN, []
    kind: Kind
    for feature, pairs in cuts.items():
        measured, above = np.array([next(counts) for _ in pairs]).T
        own, at = [column for column, _ in pairs], [cut for _, cut in pairs]
        if columns.terms[own[0]].role == "level":
            levels = tuple(columns.terms[column].name.removeprefix(f"{feature}=") for column in own)
            kept = np.delete(np.arange(len(own)), above.argmax()).tolist()
            kind, flags, patients = "levels", np.eye(len(own))[:, kept], np.maximum(above, 1)
        else:
            kept, rest, levels = [], [measured.mean()], ()
            for place, count in enumerate(above):
                if min(count, rest[-1] - count) >= fewest:
                    kept.append(place)
                    rest.append(count)
            kind = "flag" if columns.is_flag[own[0]] else "number"
            flags, patients = np.tri(len(kept) + 1, len(kept), -1), -np.diff([*rest, 0])
        if kept:
            items.append(Item(feature, kind, [own[k] for k in kept], [at[k] for k in kept], flags, patients, levels))
    return items
