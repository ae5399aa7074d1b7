"""The longest distances between vertices of a region's surface. Only corners of convex hulls can be their ends."""

import numpy as np
from numpy import uint64 as index

from wardlink_common.arrays import Bytes, Floats, Integers
from wardlink_common.jit import kernel


def diameters(padded: Bytes, spacing: Floats) -> tuple[list[float], float]:
    """The longest within a plane of constant z, y and x, and the longest of all."""
    vertices = _vertices(padded)
    sizes = 2 * np.array(padded.shape)
    within, corners = [], []
    for order in ([0, 1, 2], [1, 0, 2], [2, 0, 1]):  # plane, line, place on the line
        hulls = _plane_hulls(vertices[:, order], sizes[order])[:, np.argsort(order)]
        within.append(_longest(np.ascontiguousarray(hulls * spacing / 2), hulls[:, order[0]].copy()))
        corners.append(np.ravel_multi_index(tuple(hulls.T), tuple(sizes)))
    in_all = np.intersect1d(np.intersect1d(corners[0], corners[1]), corners[2])
    points = np.column_stack(np.unravel_index(in_all, tuple(sizes))) * spacing / 2
    return within, _longest(np.ascontiguousarray(points), np.zeros(len(points), np.int64))


def _vertices(padded: Bytes) -> Integers:
    """Midway between each voxel inside and its neighbours outside, in half voxels."""
    flat, found = padded.ravel(), []
    for move, stride in zip(np.eye(3, dtype=np.int64), padded.strides, strict=True):
        crossings = np.flatnonzero(flat[stride:] != flat[:-stride])
        found.append(2 * np.column_stack(np.unravel_index(crossings, padded.shape)) + move)
    return np.concatenate(found)


def _plane_hulls(vertices: Integers, sizes: Integers) -> Integers:
    """Sorted by plane."""
    ends = np.full((sizes[0], 2, sizes[1]), -sizes[2])
    hulls = np.empty((ends.size, 3), np.int64)
    return hulls[: _wrap(np.ascontiguousarray(vertices), ends, -sizes[2], hulls)]


@kernel
def _wrap(vertices: Integers, ends: Integers, nothing: int, hulls: Integers) -> int:
    """Andrew's monotone chain over the last vertex of each line, and mirrored over the first."""
    for i in range(len(vertices)):
        plane, line, place = index(vertices[i, 0]), index(vertices[i, 1]), vertices[i, 2]
        ends[plane, 0, line] = max(ends[plane, 0, line], place)
        ends[plane, 1, line] = max(ends[plane, 1, line], -place)
    count = 0
    for sheet in range(ends.shape[0]):
        for side in range(2):
            first, sign = count, 1 - 2 * side
            for row in range(ends.shape[2]):
                if ends[sheet, side, row] == nothing:
                    continue
                place = sign * ends[sheet, side, row]
                while count >= first + 2:
                    row_a, place_a = hulls[count - 2, 1], hulls[count - 2, 2]
                    row_b, place_b = hulls[count - 1, 1], hulls[count - 1, 2]
                    if sign * ((row_b - row_a) * (place - place_a) - (place_b - place_a) * (row - row_a)) < 0:
                        break
                    count -= 1
                hulls[count, 0], hulls[count, 1], hulls[count, 2] = sheet, row, place
                count += 1
    return count


@kernel
def _longest(points: Floats, groups: Integers) -> float:
    """Between two points of one group. Each group's points are together."""
    best, first = 0.0, 0
    for i in range(len(points)):
        if groups[i] != groups[first]:
            first = i
        for j in range(first, i):
            z, y, x = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1], points[i, 2] - points[j, 2]
            best = max(best, z * z + y * y + x * x)
    return float(np.sqrt(best))
