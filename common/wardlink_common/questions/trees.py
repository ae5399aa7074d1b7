"""The question that grows trees, one level of many trees at a time."""

from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from wardlink_common.arrays import BitsField, Integers, ShortsField
from wardlink_common.losses import Likelihood
from wardlink_common.models.base import Scorer
from wardlink_common.models.trees import Bins, Splits
from wardlink_common.preprocessing.steps import Preprocessing
from wardlink_common.questions.base import Layout, Release
from wardlink_common.questions.fitting import LossQuestion
from wardlink_common.records import Shared
from wardlink_common.study import Study

MOST_CUTS = 7
GRADIENT_LIMIT = 2.0
GRADIENT_STEP = 0.5
CELL_NOISE = 1.0


class Grove(Shared):
    """Trees that grow together on the residuals of `base`. Each sees a sample that only the site knows."""

    preprocessing: Preprocessing
    bins: Bins
    base: Scorer
    trees: int = Field(ge=1, le=1024)
    sample: float = Field(gt=0, le=0.8)
    label: str
    newton: bool = False
    """A patient counts for 4 p (1 - p), the logistic loss's curvature over its largest value."""
    target: int | None = Field(default=None, ge=0)
    """A column whose measured values take the residuals' place, to impute it."""


class TreeCells(LossQuestion):
    """Per tree node and sampled column, in at most 8 cells: a count, and a sum of coarsely rounded residuals."""

    release: ClassVar = Release.PERTURBED
    loss: Likelihood
    grove: Grove
    splits: Splits
    """The levels grown so far."""
    open_nodes: BitsField
    """Rising; a node of the next level is numbered tree x (nodes in that level) + place."""
    columns: ShortsField
    """(open nodes, sampled columns)"""
    cuts: BitsField
    """The same shape. Bit k is set to cut the column at its edge k; bit 31 parts its missing values."""
    bits: Literal[16, 32]

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        trees, nodes = self.splits.column.shape
        if (
            trees != self.grove.trees
            or (self.grove.target or 0) >= len(self.grove.bins.edges)
            or self.columns.ndim != 2
            or self.cuts.shape != self.columns.shape
            or self.open_nodes.shape != self.columns.shape[:1]
            or self.open_nodes.max() >= trees * (nodes + 1)
            or not 0 <= self.columns.min() <= self.columns.max() < len(self.grove.bins.edges)
        ):
            raise ValueError("the nodes, columns and cuts do not fit the trees")
        if np.bitwise_count(self.cuts).max() > MOST_CUTS:
            raise ValueError(f"a column may have at most {MOST_CUTS} cuts")
        return self

    def allowed_in(self, study: Study) -> bool:
        return super().allowed_in(study) and (self.grove.target is None or study.learners.impute == "trees")

    @cached_property
    def first_cells(self) -> Integers:
        """Where the cells of each (node, column) start, and at the end their number."""
        return np.concatenate([[0], np.cumsum(np.bitwise_count(self.cuts) + 1, dtype=np.int64)])

    @cached_property
    def slots(self) -> Integers:
        """(trees, places in the next level): which of the open nodes each is, or -1."""
        slots = np.full((self.grove.trees, self.splits.column.shape[1] + 1), -1)
        slots.flat[self.open_nodes] = np.arange(len(self.open_nodes))
        return slots

    def layout(self) -> Layout:
        return Layout((int(self.first_cells[-1]), 2), self.bits, GRADIENT_STEP, CELL_NOISE)
