"""Sets of decision trees of one depth. Node k has children 2k + 1 and 2k + 2."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from wardlink_common.arrays import Bytes, BytesField, Floats, ShortsField, Singles, SinglesField
from wardlink_common.jit import kernel
from wardlink_common.models.base import Scorer
from wardlink_common.records import Record, Shared

EDGES = 31
LEAF = -1


class Bins(Shared):
    """Edges that all sites share, (columns, 31), rising and padded with infinity."""

    edges: SinglesField

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if self.edges.shape[1:] != (EDGES,):
            raise ValueError(f"each column needs {EDGES} edges")
        return self

    def apply(self, design: Singles) -> Bytes:
        """The number of edges below each value."""
        if design.shape[1] != len(self.edges):
            raise ValueError("the bins do not fit the columns")
        return _bin(design, self.edges)


class Splits(Record):
    """Per tree and node: a patient goes right when their bin of `column` is above `edge`."""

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

    def scores(self, design: Singles) -> Floats:
        return self.binned_scores(self.bins.apply(design))

    def binned_scores(self, binned: Bytes) -> Floats:
        values = np.take_along_axis(self.values, self.splits.leaves(binned), axis=1)
        return np.asarray(values.sum(axis=0, dtype=np.float64))


@kernel
def _bin(design: Singles, edges: Singles) -> Bytes:
    binned = np.empty(design.shape, np.uint8)
    for row in range(design.shape[0]):
        for column in range(design.shape[1]):
            below = 0
            for edge in range(EDGES):
                below += edges[column, edge] < design[row, column]
            binned[row, column] = below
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
                right = (split >= 0) & (binned[row, max(split, 0)] > edge[tree, node])
                places[tree, row] = 2 * places[tree, row] + right
            first = 2 * first + 1
    return places
