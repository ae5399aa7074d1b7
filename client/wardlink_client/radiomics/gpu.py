"""The passes over voxels, by torch. Each sum and product is an operation of its own, so it rounds as on the CPU."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from wardlink_client.radiomics.deriche import ORDER
from wardlink_client.radiomics.processor import Levels, Neighbourhoods, Pass
from wardlink_client.radiomics.region import Region
from wardlink_common.arrays import Floats, Integers


class Gpu:
    def __init__(self, region: Region, device: str = "cuda") -> None:
        self.region, self._device = region, device
        self._inside = self.put(region.inside)
        padded = self.put(region.padded)
        self._places = padded.nonzero()[:, 0]
        self._ranks = padded.cumsum(0) - 1  # of the voxel in each place
        self._own = self._ranks[self._places]

    def put(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(self._device)

    def get(self, array: Tensor) -> NDArray[Any]:
        return array.cpu().numpy()

    def add(self, total: Tensor | None, box: Tensor, scale: float) -> Tensor:
        term = box[self._inside].double() * float(scale)
        return (term if total is None else total + term).float()

    def convolve(self, source: Tensor, taps: NDArray[Any], stride: int, starts: Integers, lengths: Integers) -> Tensor:
        places: Tensor | slice = slice(int(starts[0]), int(starts[0] + lengths[0]))
        if len(starts) > 1:
            shifts = self.put(starts - (np.cumsum(lengths) - lengths)).repeat_interleave(self.put(lengths))
            places = shifts + torch.arange(len(shifts), device=self._device)
        source = source.double() if taps.dtype == np.float64 else source
        total = source[5 * stride :][places] * float(taps[0])
        for j in range(1, len(taps)):
            total += source[(5 - j) * stride :][places] * float(taps[j])
        return total

    def recurse(self, source: Tensor, passes: list[Pass]) -> Tensor:
        for each in passes:
            source = self._one_pass(source, *each)
        return source

    def _one_pass(self, source: Tensor, axis: int, weights: Floats, keep: slice) -> Tensor:
        """Both ways at once, with every line side by side. Arrays are [step, way, lines...]."""
        lines = source.movedim(axis, 0)
        steps = len(lines)
        clamped = np.clip(np.arange(-ORDER, steps), 0, None)
        # The backward pass does not include a step's own input.
        order = np.column_stack([clamped, steps - 1 - np.maximum(clamped - 1, 0)])
        x = lines[self.put(order)].double()
        by_step = self.put(weights.transpose(1, 2, 0))[..., None, None]
        y = x.clone()
        y[ORDER:] *= by_step[0, 0]
        for lag in range(1, ORDER):
            y[ORDER:] += x[ORDER - lag : -lag] * by_step[0, lag]
        feedback = by_step[:, ORDER:].flip(1).unbind()
        for step in range(steps):
            fourth, third, second, first = (y[step : step + ORDER] * feedback[min(step, ORDER)]).unbind()
            y[step + ORDER].sub_(first.add_(second).add_(third).add_(fourth))
        return (y[ORDER:, 0] + y[ORDER:, 1].flip(0))[keep].float().movedim(0, axis)

    def lay_out(self, levels: Levels) -> Tensor:
        grid = torch.zeros(len(self._ranks), dtype=torch.int32, device=self._device)
        grid[self._places] = self.put(levels.view(np.int16)).int()
        return grid

    def steps(self, grid: Tensor, offset: int, top: int) -> NDArray[Any]:
        earlier = self._places - offset
        level, before = grid[self._places], grid[earlier]
        run_start = _roots(torch.where(level == before, self._ranks[earlier], self._own))
        repeats = (self._places - self._places[run_start]) // offset
        columns = torch.where(level == before, top + repeats, before)
        return self._table(level, columns, (top + 1, top + max(self.region.shape)))

    def neighbourhoods(self, grid: Tensor, top: int) -> Neighbourhoods:
        level, zone = grid[self._places], self._own.clone()
        total, number, alike = torch.zeros((3, len(level)), dtype=torch.int32, device=self._device)
        for offset in self.region.offsets.tolist():
            for neighbour in grid[self._places + offset], grid[self._places - offset]:
                total += neighbour
                number += neighbour > 0
                alike += neighbour == level
            linked = (neighbour == level).nonzero()[:, 0]
            zone = _join(zone, linked, self._ranks[self._places[linked] - offset])
        # Sums of whole numbers do not depend on the order in which a GPU adds them.
        gaps = self._table(level, number, (top + 1, 27), (level * number - total).abs().double())
        roots = zone == self._own
        sizes = torch.bincount(zone, minlength=len(zone))
        return Neighbourhoods(
            self._table(level, alike, (top + 1, 27)),
            gaps[:, 1:] @ (1 / np.arange(1, 27)),
            self.get(level[roots]),
            self.get(sizes[roots]),
        )

    def _table(
        self, rows: Tensor, columns: Tensor, shape: tuple[int, int], weights: Tensor | None = None
    ) -> NDArray[Any]:
        return self.get(torch.bincount(rows.long() * shape[1] + columns, weights, shape[0] * shape[1])).reshape(shape)


def _roots(parents: Tensor) -> Tensor:
    """Each jump halves every path."""
    while not torch.equal(further := parents[parents], parents):
        parents = further
    return parents


def _join(roots: Tensor, these: Tensor, those: Tensor) -> Tensor:
    """Unite the zones of each pair of voxels, by hanging the later root on the earliest one that it meets."""
    while len(these):
        these, those = roots[these], roots[those]
        apart = these != those
        these, those = torch.maximum(these, those)[apart], torch.minimum(these, those)[apart]
        roots = _roots(roots.scatter_reduce(0, these, those, "amin"))
    return roots
