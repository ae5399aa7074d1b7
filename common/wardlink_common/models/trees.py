"""Sets of decision trees of one depth. Node k has children 2k + 1 and 2k + 2."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from wardlink_common.arrays import (
    Bytes,
    BytesField,
    Floats,
    Integers,
    IntegersField,
    ShortsField,
    Singles,
    SinglesField,
)
from wardlink_common.jit import kernel
from wardlink_common.models.base import Scorer
from wardlink_common.records import Record, Shared

EDGES = 31
LEAF = -1
GAP = EDGES + 1
"""The bin of a missing value."""
GAP_LEFT = 32
"""Added to a split's edge to send missing values left."""
_BLOCK = 256


class Bins(Shared):
    """Edges that all sites share, (columns, 31), rising and padded with infinity."""

    edges: SinglesField
    gaps: IntegersField
    """Per column, the column that flags its missing values, or -1 if the trees take the imputed ones."""

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if self.edges.shape[1:] != (EDGES,):
            raise ValueError(f"each column needs {EDGES} edges")
        if self.gaps.shape != self.edges.shape[:1] or self.gaps.max(initial=-1) >= len(self.edges):
            raise ValueError("the flags of missing values do not fit the columns")
        return self

    @cached_property
    def splittable(self) -> Integers:
        """All columns but the flags that another column's gap already stands for."""
        return np.setdiff1d(np.arange(len(self.edges)), self.gaps)

    def keep(self, columns: Integers) -> "Bins":
        place = np.full(len(self.edges) + 1, -1)
        place[columns] = np.arange(len(columns))
        return Bins(edges=self.edges[columns], gaps=place[self.gaps[columns]])

    def apply(self, design: Singles) -> Bytes:
        """(columns, patients): the number of edges below each value, or `GAP`."""
        if design.shape[1] != len(self.edges):
            raise ValueError("the bins do not fit the columns")
        return _bin(design, self.edges, self.gaps)


class Splits(Record):
    """Per tree and node: a patient goes right when their bin of `column` is above `edge`. See `GAP_LEFT`."""

    column: ShortsField
    edge: BytesField

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        nodes = self.column.shape[-1]
        if self.column.ndim != 2 or self.edge.shape != self.column.shape or nodes & (nodes + 1):
            raise ValueError("splits must fill whole levels")
        return self

    def leaves(self, binned: Bytes) -> NDArray[np.int16]:
        """Each patient's place in the level under the last splits, (trees, patients). Unsplit nodes go left."""
        return _descend(binned, self.column, self.edge)


class Trees(Scorer):
    """The sum of the trees' leaf values, which are (trees, places in the last level)."""

    bins: Bins
    splits: Splits
    values: SinglesField
    gains: SinglesField
    """Each split's fall in the sum of squared residuals, (trees, nodes)."""

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        trees, nodes = self.splits.column.shape
        if self.values.shape != (trees, nodes + 1):
            raise ValueError("each place in the last level needs a value")
        return self

    def column_gains(self) -> Floats:
        """(trees, columns)"""
        gains = np.zeros((len(self.gains), len(self.bins.edges) + 1))  # the last place takes the unsplit nodes
        np.add.at(gains, (np.arange(len(gains))[:, None], self.splits.column), self.gains)
        return gains[:, :-1]

    def scores(self, design: Singles) -> Floats:
        return self.binned_scores(self.bins.apply(design))

    def binned_scores(self, binned: Bytes) -> Floats:
        return _add_leaves(self.values, self.splits.leaves(binned))


@kernel
def _bin(design: Singles, edges: Singles, gaps: Integers) -> Bytes:
    """A block of rows at a time, so that it stays in the cache while each of its columns is read."""
    binned = np.empty((design.shape[1], len(design)), np.uint8)
    values, below = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.int32)
    for first in range(0, len(design), _BLOCK):
        block = design[first : first + _BLOCK]
        for column in range(design.shape[1]):
            for row in range(len(block)):
                values[row], below[row] = block[row, column], 0
            for edge in edges[column]:
                for row in range(len(block) if edge < np.inf else 0):
                    below[row] += edge < values[row]
            bins, gap = binned[column, first:], gaps[column]
            for row in range(len(block)):
                bins[row] = GAP if gap >= 0 and block[row, gap] > 0 else below[row]
    return binned


@kernel
def _descend(binned: Bytes, column: NDArray[np.int16], edge: Bytes) -> NDArray[np.int16]:
    """Each split is tried on all rows, many to an instruction, which beats following each row's own path."""
    (trees, nodes), rows = column.shape, binned.shape[1]
    places, above = np.zeros((trees, rows), np.int16), np.empty(rows, np.int16)
    for tree in range(trees):
        place, first = places[tree], 0
        while first < nodes:
            for row in range(rows):
                above[row] = place[row]
                place[row] *= 2
            for node in range(first + 1):
                split, rule = column[tree, first + node], edge[tree, first + node]
                if split >= len(binned):
                    raise ValueError("a split names a column that does not exist")
                if split >= 0:
                    bins, here, cut = binned[split], np.int16(node), np.uint8(rule % GAP_LEFT)
                    kept = np.uint8(~(rule & GAP_LEFT))  # turns GAP into bin 0
                    for row in range(rows):
                        place[row] |= (above[row] == here) & (np.uint8(bins[row] & kept) > cut)
            first = 2 * first + 1
    return places


@kernel
def _add_leaves(values: Singles, places: NDArray[np.int16]) -> Floats:
    total = np.zeros(places.shape[1])
    for tree in range(len(places)):
        for row in range(len(total)):
            total[row] += values[tree, np.uint16(places[tree, row])]
    return total
