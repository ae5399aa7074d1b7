"""The filters' inner loops. Unsigned indices spare the test for a negative one, which would prevent vector code."""

from typing import Any

from numpy import uint64 as index
from numpy.typing import NDArray

from wardlink_common.arrays import Floats, Integers, Singles
from wardlink_common.jit import kernel

LANES = 32  # lines that are filtered side by side


@kernel
def convolve(
    source: NDArray[Any], taps: NDArray[Any], stride: int, starts: Integers, lengths: Integers, out: NDArray[Any]
) -> None:
    t0, t1, t2, t3, t4, t5 = taps[0], taps[1], taps[2], taps[3], taps[4], taps[5]
    done = 0
    for run in range(len(starts)):
        start = starts[run]
        for step in range(lengths[run]):
            i = start + step
            out[index(done + step)] = (
                t0 * source[index(i + 5 * stride)]
                + t1 * source[index(i + 4 * stride)]
                + t2 * source[index(i + 3 * stride)]
                + t3 * source[index(i + 2 * stride)]
                + t4 * source[index(i + stride)]
                + t5 * source[index(i)]
            )
        done += lengths[run]


@kernel
def add_runs(source: Singles, starts: Integers, lengths: Integers, scale: float, total: Singles) -> None:
    done = 0
    for run in range(len(starts)):
        start = starts[run]
        for step in range(lengths[run]):
            total[index(done + step)] += source[index(start + step)] * scale
        done += lengths[run]


@kernel
def recurse(
    source: NDArray[Any],
    shape: Integers,
    strides: Integers,
    weights: Floats,
    first: int,
    stop: int,
    out: Singles,
    out_strides: Integers,
    tiles: Floats,
) -> None:
    """Shapes and strides are of (sheets, steps, lanes).

    Tiles are [step, lane], after four steps that repeat the border: the input, the input backwards, and their outputs.
    """
    forwards, backwards, ahead, back = tiles[0], tiles[1], tiles[2], tiles[3]
    steps, width = shape[1], tiles.shape[1] // (shape[1] + 5)  # LANES, but a constant would be unrolled into scalars
    no_lag = 0 * width  # a literal would have the tile's loop compiled a second time
    for sheet in range(shape[0]):
        for lane in range(0, shape[2], width):
            lanes = min(width, shape[2] - lane)
            _load(source[sheet * strides[0] + lane * strides[2] :], steps, strides[1], lanes, strides[2], forwards)
            for step in range(4, steps + 4):
                for k in range(width):
                    backwards[index((steps + 7 - step) * LANES + k)] = forwards[index(step * LANES + k)]
            _recurse_tile(forwards, ahead, weights[0], no_lag, stop)
            _recurse_tile(backwards, back, weights[1], width, steps - first)
            for step in range(first + 4, stop + 4):
                for k in range(width):
                    ahead[index(step * LANES + k)] += back[index((steps + 7 - step) * LANES + k)]
            target = out[sheet * out_strides[0] + lane * out_strides[2] :]
            _store(ahead[(first + 4) * LANES :], stop - first, out_strides[1], lanes, out_strides[2], target)


@kernel
def _load(source: NDArray[Any], steps: int, step_stride: int, lanes: int, lane_stride: int, tile: Floats) -> None:
    whole = 0 if lane_stride == 1 else lanes & -8
    for group in range(0, whole, 8):  # more lines at once would evict each other from the cache
        for step in range(steps):
            at = group * lane_stride + step * step_stride
            for k in range(8):
                tile[index((step + 4) * LANES + group + k)] = source[index(at + k * lane_stride)]
    for step in range(steps):
        if lane_stride == 1:
            for k in range(lanes):
                tile[index((step + 4) * LANES + k)] = source[index(step * step_stride + k)]
        else:
            for k in range(whole, lanes):
                tile[index((step + 4) * LANES + k)] = source[index(step * step_stride + k * lane_stride)]


@kernel
def _store(tile: Floats, steps: int, step_stride: int, lanes: int, lane_stride: int, out: Singles) -> None:
    """One of the strides is 1."""
    if lane_stride == 1:
        for step in range(steps):
            for k in range(lanes):
                out[index(step * step_stride + k)] = tile[index(step * LANES + k)]
    else:
        for block in range(0, steps, 64):
            for k in range(lanes):
                for step in range(block, min(block + 64, steps)):
                    out[index(k * lane_stride + step)] = tile[index(step * LANES + k)]


@kernel
def _recurse_tile(x: Floats, y: Floats, weights: Floats, lag: int, steps: int) -> None:
    for step in range(4):
        for k in range(LANES):
            x[index(step * LANES + k)] = y[index(step * LANES + k)] = x[index(4 * LANES + k)]
    for stage in range(5):
        w = weights[stage]
        n0, n1, n2, n3, d1, d2, d3, d4 = w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]
        for k in range(LANES if stage < 4 else (steps - 4) * LANES):
            i = (stage + 4) * LANES + k
            j = i - lag
            y[index(i)] = (
                x[index(j)] * n0
                + x[index(j - LANES)] * n1
                + x[index(j - 2 * LANES)] * n2
                + x[index(j - 3 * LANES)] * n3
            ) - (
                y[index(i - LANES)] * d1
                + y[index(i - 2 * LANES)] * d2
                + y[index(i - 3 * LANES)] * d3
                + y[index(i - 4 * LANES)] * d4
            )
