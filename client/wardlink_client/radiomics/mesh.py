"""The marching-cubes surface of a region, from how often each pattern of eight voxels occurs."""

from itertools import combinations, product

import numpy as np
from numpy import uint64 as index

from wardlink_common.arrays import Bytes, Floats, Integers
from wardlink_common.jit import kernel

# Corner 4z + 2y + x is that bit of a pattern. A vertex is the middle of an edge.
_CORNERS = np.array(list(product((0, 1), repeat=3)))
_VERTICES = np.array([(a + b) / 2 for a, b in combinations(_CORNERS, 2) if np.abs(a - b).sum() == 1])

# The triangles, as three vertices each, of the patterns from 1 on that lack corner 6; the others are their
# complements. Marching cubes leaves a choice of triangles. These were found by trying every choice for each pattern,
# and keeping one that has the area and volume that PyRadiomics reports for it.
_TRIANGLES = """
021 034 342132 165 265025 034165 534654264 357 021357 574054 742572152 673163 267273023 674164014 674264 289 891081
034289 489349139 165289 965895085 034165289 965895485345 289357 891081357 574054289 574489549159 673163289
673963893083 674164014289 896486467 4a8 0214a8 3a8038 13aa821a2 1654a8 2650254a8 3a8038165 3a8538658268 3574a8
0213574a8 7a8578058 a827a2572152 6731634a8 2672730234a8 1677a8178018 2677a8278 4a9249 a914a1041 3a9392032 3a9139
1654a9249 4a9965495045 3a9392032165 3a9965395 4a9249357 a914a1041357 a927a2572052 57a15a1a9 6731634a9249
04a0a9096067073 01606707a0a9092 7a9679 7ba 0217ba 0347ba 3421327ba 1657ba 2650257ba 0341657ba 5346542647ba 5ba35a
0215ba35a 05bba40b4 5baa425a2152 6ba16a1a3 26bba32b3023 ba46b4164014 ba46b4264 2897ba 8910817ba 0342897ba 4893491397ba
1652897ba 9658950857ba 0341652897ba 9658954853457ba 2895ba35a 8910815ba35a 05bba40b4289 ba45b4154489149 6ba16a1a3289
8960866ba6a3063 ba46b4164014289 8964866ba46a 7b8478 0217b8478 37b03b0b8 b827b2372132 1657b8478 2650257b8478
37b03b0b8165 65326337b3b8238 5b8584354 0215b8584354 5b8058 5b8582152 6b8843683163 843b836b3263023 16b01b0b8 6b8268
2477b9279 47bb914b1041 b927b2372032 7b9379139 1652477b9279 7b9479049965095 b927b2372032165 7b9379965395 5b9359439249
43545b4b9491041 05bb920b2 5b9159 16bb92b24b431b3 0436b9 16b01bb920b2 6b9
"""


def _all_triangles() -> tuple[Integers, Floats]:
    """Each triangle's pattern, and its [vertex, axis]."""
    patterns, triangles = [], []
    for pattern, digits in zip((p for p in range(1, 256) if not p & 64), _TRIANGLES.split(), strict=True):
        for at in range(0, len(digits), 3):
            vertices = [int(digit, 16) for digit in digits[at : at + 3]]
            patterns += [pattern, 255 - pattern]
            triangles += [vertices, vertices[::-1]]
    return np.array(patterns), _VERTICES[triangles]


_PATTERNS, _POINTS = _all_triangles()


def _census(padded: Bytes) -> Integers:
    census = np.zeros((256, 4), np.int64)
    _count_patterns(padded, np.empty(padded.shape[2], np.uint8), census)
    return census


def area_and_volume(padded: Bytes, spacing: Floats) -> tuple[float, float]:
    """`padded` is 0 or 1, with a border of 0. The volume is that of the pyramids from its origin to each triangle."""
    census = _census(padded)[_PATTERNS]
    first, second, third = np.moveaxis(_POINTS * spacing, 1, 0)
    normals = np.cross(second - first, third - first)
    places = census[:, :1] * first + census[:, 1:] * spacing
    return float(census[:, 0] @ np.linalg.norm(normals, axis=1) / 2), float(np.sum(places * normals) / 6)


def perimeter_and_area(padded: Bytes, spacing: Floats) -> tuple[float, float]:
    """Marching squares, for a region of one slice. Pixels that touch only at a corner stay apart."""
    count = _census(padded[1:])[:16, 0]
    one, three, opposite = count[[1, 2, 4, 8]].sum(), count[[7, 11, 13, 14]].sum(), count[[6, 9]].sum()
    along_x, along_y = count[[3, 12]].sum(), count[[5, 10]].sum()
    _, height, width = spacing
    perimeter = (one + three + 2 * opposite) * np.hypot(height, width) / 2 + along_x * width + along_y * height
    eighths = one + 2 * opposite + 4 * (along_x + along_y) + 7 * three + 8 * count[15]
    return float(perimeter), float(eighths / 8 * height * width)


@kernel
def _count_patterns(padded: Bytes, columns: Bytes, census: Integers) -> None:
    """Census[pattern] is the number of cubes, then the sums of their z, y and x."""
    for z in range(padded.shape[0] - 1):
        for y in range(padded.shape[1] - 1):
            for x in range(len(columns)):
                columns[x] = (
                    padded[z, y, x] + 4 * padded[z, y + 1, x] + 16 * padded[z + 1, y, x] + 64 * padded[z + 1, y + 1, x]
                )
            for x in range(len(columns) - 1):
                pattern = index(columns[x] + 2 * columns[x + 1])
                if pattern != 0 and pattern != 255:
                    census[pattern, 0] += 1
                    census[pattern, 1] += z
                    census[pattern, 2] += y
                    census[pattern, 3] += x
