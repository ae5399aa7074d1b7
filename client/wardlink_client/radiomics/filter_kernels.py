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
    """Shapes and strides are of (sheets, steps, lanes). A tile is [step, lane], with four more steps at each end."""
    x, ahead, back = tiles[0], tiles[1], tiles[2]
    steps, step_stride, lane_stride = shape[1], strides[1], strides[2]
    out_step_stride, out_lane_stride = out_strides[1], out_strides[2]
    start, end = 4 * LANES, (steps + 4) * LANES
    for i in range(len(x)):
        x[i] = 0
    for sheet in range(shape[0]):
        for lane in range(0, shape[2], LANES):
            lanes = min(LANES, shape[2] - lane)
            at = sheet * strides[0] + lane * lane_stride
            if lane_stride == 1:
                for step in range(steps):
                    for k in range(lanes):
                        x[index(start + step * LANES + k)] = source[index(at + step * step_stride + k)]
            else:
                for step in range(steps):
                    for k in range(lanes):
                        x[index(start + step * LANES + k)] = source[index(at + step * step_stride + k * lane_stride)]
            for k in range(4 * LANES):
                x[index(k)] = ahead[index(k)] = x[index(start + k % LANES)]
                x[index(end + k)] = back[index(end + k)] = x[index(end - LANES + k % LANES)]

            for stage in range(5):
                n0, n1, n2, n3, d1, d2, d3, d4 = _eight(weights, 0, stage)
                for k in range(LANES if stage < 4 else (stop - 4) * LANES):
                    i = start + stage * LANES + k
                    ahead[index(i)] = (
                        x[index(i)] * n0
                        + x[index(i - LANES)] * n1
                        + x[index(i - 2 * LANES)] * n2
                        + x[index(i - 3 * LANES)] * n3
                    ) - (
                        ahead[index(i - LANES)] * d1
                        + ahead[index(i - 2 * LANES)] * d2
                        + ahead[index(i - 3 * LANES)] * d3
                        + ahead[index(i - 4 * LANES)] * d4
                    )
                n0, n1, n2, n3, d1, d2, d3, d4 = _eight(weights, 1, stage)
                for k in range(LANES if stage < 4 else (steps - first - 4) * LANES):
                    i = end - 1 - stage * LANES - k
                    back[index(i)] = (
                        x[index(i + LANES)] * n0
                        + x[index(i + 2 * LANES)] * n1
                        + x[index(i + 3 * LANES)] * n2
                        + x[index(i + 4 * LANES)] * n3
                    ) - (
                        back[index(i + LANES)] * d1
                        + back[index(i + 2 * LANES)] * d2
                        + back[index(i + 3 * LANES)] * d3
                        + back[index(i + 4 * LANES)] * d4
                    )

            at = sheet * out_strides[0] + lane * out_lane_stride
            for step in range(stop - first):
                i, to = start + (first + step) * LANES, at + step * out_step_stride
                if out_lane_stride == 1:
                    for k in range(lanes):
                        out[index(to + k)] = ahead[index(i + k)] + back[index(i + k)]
                else:
                    for k in range(lanes):
                        out[index(to + k * out_lane_stride)] = ahead[index(i + k)] + back[index(i + k)]


@kernel
def _eight(weights: Floats, way: int, stage: int) -> tuple[float, ...]:
    w = weights[way, stage]
    return w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]
