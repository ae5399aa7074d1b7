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
        """The number of edges below each value, or `GAP`."""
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
        if self.column.max(initial=LEAF) >= binned.shape[1]:
            raise ValueError("a split names a column that does not exist")
        return _descend(binned, self.column, self.edge)


class Trees(Scorer):
    """The sum of the trees' leaf values, which are (trees, places in the last level)."""

    bins: Bins
    splits: Splits
    values: SinglesField
    gains: SinglesField
    """Each split's fall in the sum of squared residuals, (trees, nodes)."""

    def column_gains(self) -> Floats:
        """(trees, columns)"""
        gains = np.zeros((len(self.gains), len(self.bins.edges) + 1))  # the last place takes the unsplit nodes
        np.add.at(gains, (np.arange(len(gains))[:, None], self.splits.column), self.gains)
        return gains[:, :-1]

    def scores(self, design: Singles) -> Floats:
        return self.binned_scores(self.bins.apply(design))

    def binned_scores(self, binned: Bytes) -> Floats:
        values = np.take_along_axis(self.values, self.splits.leaves(binned), axis=1)
        return np.asarray(values.sum(axis=0, dtype=np.float64))


@kernel
def _bin(design: Singles, edges: Singles, gaps: Integers) -> Bytes:
    binned = np.empty(design.shape, np.uint8)
    for row in range(design.shape[0]):
        for column in range(design.shape[1]):
            below = 0
            for edge in range(EDGES):
                below += edges[column, edge] < design[row, column]
            missing = gaps[column] >= 0 and design[row, gaps[column]] > 0
            binned[row, column] = GAP if missing else below
    return binned


@kernel
def _descend(binned: Bytes, column: NDArray[np.int16], edge: Bytes) -> NDArray[np.int16]:
    trees, nodes = column.shape
    places = np.zeros((trees, len(binned)), np.int16)
    for tree in range(trees):
        first = 0
        while first < nodes:
            for row in range(len(binned)):
                node = first + places[tree, row]
                split = column[tree, node]
                place = binned[row, max(split, 0)] & ~(edge[tree, node] & GAP_LEFT)  # turns GAP into bin 0
                right = (split >= 0) & (place > edge[tree, node] % GAP_LEFT)
                places[tree, row] = 2 * places[tree, row] + right
            first = 2 * first + 1
    return places
