"""The right and left lungs, without a trained model.

Arrays are (z, y, x), running to the head, the back and the patient's left. Shapes are found on a grid of about
3 mm, and only their edges are redrawn at full resolution.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from wardlink_client.images.boxes import bounding_box
from wardlink_client.segmentation.grids import (
    block_factors,
    block_means,
    close,
    dilate,
    distance_from,
    label_by_size,
    slabs,
    spread_blocks,
)
from wardlink_common.arrays import Bytes, Flags, Floats, Singles
from wardlink_common.errors import DataError

RIGHT, LEFT, _AIRWAY = 1, 2, 3
AERATED_HU = -320
PLEURA_HU = -400
BONE_HU = 250
RIB_HU = 170
"""A thin rib is blurred on the coarse grid."""
DEEPEST_LAYER_MM = 60
_IN_SLICE = ndimage.generate_binary_structure(3, 1) & (np.arange(3) == 1)[:, None, None]


def find_lungs(hu: NDArray[Any], spacing: Floats) -> Bytes:
    """0, RIGHT or LEFT for each voxel."""
    factors = block_factors(spacing, 3.0)
    coarse, step = block_means(hu, factors), spacing * factors
    air = _air_in_chest(coarse < AERATED_HU, step)
    lungs = np.zeros(hu.shape, np.uint8)
    if not air.any():
        return lungs
    box = bounding_box(air, np.array([2, round(DEEPEST_LAYER_MM / step[1]), 2]))
    coarse, air = coarse[box], air[box]
    parts = _separate(air, _trachea(air, coarse, step), step, hu.shape[2] / factors[2] / 2 - box[2].start)
    sides = np.zeros_like(parts)
    for side in (RIGHT, LEFT):
        pieces, sizes = label_by_size(parts == side)
        if len(sizes):
            aerated = (pieces > 0) & (pieces <= np.sum(sizes > 0.005 * sizes[0]))  # not crumbs along the trachea
            sides[_fill(aerated, side, coarse, step) & ((parts == 0) | (parts == side))] = side

    filled = sides > 0
    core = ndimage.binary_erosion(filled, border_value=1) | (filled & ~air)
    reach = np.where(filled, sides, ndimage.maximum_filter(sides, 3) * (parts != _AIRWAY))
    fine = tuple(slice(part.start * factor, part.stop * factor) for part, factor in zip(box, factors, strict=True))
    for blocks, slices in slabs(hu[fine].shape, factors):
        aired = hu[fine][slices] < PLEURA_HU
        near, certain = (spread_blocks(part[blocks], factors, aired.shape) for part in (reach, core))
        lungs[fine][slices] = near * (certain | aired)
    return lungs


def _between(mask: Flags, axis: int) -> Flags:
    ahead = np.logical_or.accumulate(np.flip(mask, axis), axis)
    return np.asarray(np.logical_or.accumulate(mask, axis) & np.flip(ahead, axis))


def _air_in_chest(air: Flags, step: Floats) -> Flags:
    """Large pockets of air within the body. They need not be enclosed, since a narrow field of view cuts the lungs."""
    thick = ndimage.binary_opening(~air, _IN_SLICE)  # the table's shell, clothes and cables are thin
    body = label_by_size(thick)[0] == 1
    inside = _between(body, 2) | _between(body, 1)
    labels, sizes = label_by_size(air & inside)
    rim = ndimage.binary_dilation(~inside, _IN_SLICE) & inside
    surface = ndimage.binary_dilation(labels == 0, _IN_SLICE)
    open_to_room, enclosed = (np.bincount(labels[part], minlength=len(sizes) + 1)[1:] for part in (rim, surface))
    # Air between the arms and the chest, or in a fold of skin, opens widely to the room.
    pockets = (open_to_room < 0.15 * enclosed) & (sizes * step.prod() > 20_000)
    if not pockets.any():
        return np.zeros_like(air)
    main = pockets.argmax() + 1
    kept = labels == main
    levels = kept.any((1, 2))
    for label in np.flatnonzero(pockets)[1:4] + 1:  # the other lung lies beside the first; the gut lies below it
        pocket = labels == label
        heights = np.nonzero(pocket)[0]
        if levels[heights].mean() > 0.5 and heights.max() >= np.median(np.flatnonzero(levels)):
            kept |= pocket
    return np.asarray(kept)


def _trachea(air: Flags, hu: Singles, step: Floats) -> Flags:
    """The longest run of small, dark cross-sections near the midline, down to where the bronchi enter the lungs."""
    whole, air = air, air & (hu < -650)  # its thin wall is often blurred to less than the usual threshold
    sections, count = ndimage.label(air, _IN_SLICE)
    where, label = np.nonzero(air), sections[air]
    size = np.bincount(label, minlength=count + 1).clip(1)
    off_centre = np.abs(np.bincount(label, where[2], count + 1) / size - (air.shape[2] - 1) / 2)
    darkest = np.zeros(count + 1, np.float32)
    np.minimum.at(darkest, label, hu[air])
    likely = (size * step[1] * step[2] < 900) & (off_centre < 0.15 * air.shape[2]) & (darkest < -800)
    runs = ndimage.label(likely[sections])[0]
    lengths = [(box[0].stop - box[0].start) * step[0] for box in ndimage.find_objects(runs)]
    if max(lengths, default=0) < 20:
        return np.zeros_like(air)
    return np.asarray(ndimage.binary_dilation(runs == np.argmax(lengths) + 1, _IN_SLICE) & whole)


def _separate(air: Flags, trachea: Flags, step: Floats, middle: float) -> Bytes:
    """Wear the air down until it falls into two lungs, then let these grow back into it.

    A lone lung is named by its side of `middle`, the x of the scan's centre.
    """
    across = np.arange(air.shape[2])
    for radius in (4, 6, 8, 11):
        labels, sizes = label_by_size(~dilate(~air | trachea, step, radius))
        if len(sizes) > 1 and sizes[1] > 0.05 * sizes[0]:
            first, second = (np.average(across, weights=(labels == label).sum((0, 1))) for label in (1, 2))
            if abs(first - second) > 0.25 * len(across):
                seeds = np.select([labels == 1, labels == 2], [RIGHT, LEFT] if first < second else [LEFT, RIGHT])
                break
    else:
        seeds = _split_at_midline(air, trachea, step, middle)
    parts: Bytes = (seeds * ~trachea).astype(np.uint8)
    while True:
        grown = _largest_neighbour(parts) * (air & ~trachea & (parts == 0))
        if not grown.any():
            break
        parts += grown
    # Dense lung can cut islands of air off from the rest.
    islands = air & ~trachea & (parts == 0)
    if islands.any():
        parts[islands] = _nearer_side(parts, step)[islands]
    parts[trachea] = _AIRWAY
    return parts


def _split_at_midline(air: Flags, trachea: Flags, step: Floats, middle: float) -> NDArray[Any]:
    """For lungs that touch widely, are too dense to wear down, or of which only one holds air."""
    profile = (air & ~trachea).sum((0, 1))
    third = len(profile) // 3
    midline = third + profile[third : len(profile) - third].argmin()
    if profile[midline] > 0.6 * profile.max():  # no valley, so one lung
        return air * (RIGHT if midline < middle else LEFT)
    offset = (np.arange(len(profile)) - midline) * step[2]
    return np.asarray(air * np.select([offset < -10, offset > 10], [RIGHT, LEFT]))


def _largest_neighbour(parts: Bytes) -> Bytes:
    largest = parts.copy()
    for axis in range(3):
        source, target = np.moveaxis(parts, axis, 0), np.moveaxis(largest, axis, 0)
        np.maximum(target[1:], source[:-1], out=target[1:])
        np.maximum(target[:-1], source[1:], out=target[:-1])
    return largest


def _dependent_layer(lung: Flags, hu: Singles, step: Floats) -> Flags:
    """Dense lung that has settled against the back: the gap, if there is one, between thick lung and the ribs."""
    depth = np.arange(lung.shape[1])[:, None]
    back = lung.shape[1] - lung[:, ::-1].argmax(1)
    ribs = ndimage.maximum_filter1d(hu > RIB_HU, 2 * round(15 / step[0]) + 1, axis=0) & (depth >= back[:, None] - 1)
    wall = ribs.argmax(1) - round(3 / step[1])
    gap = (wall - back) * step[1]
    layered = (gap >= 6) & (gap < DEEPEST_LAYER_MM) & (lung.sum(1) * step[1] > 50)
    layered &= back * step[1] > back[lung.any(1)].max() * step[1] - DEEPEST_LAYER_MM
    layered &= ~((hu < -700) & (depth > back[:, None]) & (depth <= wall[:, None])).any(1)  # the table is no rib
    layered = ndimage.binary_opening(layered, np.ones(np.ceil(15 / step[::2]).astype(int)))
    return np.asarray(layered[:, None] & (depth >= back[:, None]) & (depth < wall[:, None]))


def _fill(aerated: Flags, side: int, hu: Singles, step: Floats) -> Flags:
    """Add vessels and consolidation, which are as dense as the chest wall and can be told from it only by shape.

    Deep hollows count only with lung on their inner side, which the heart and hilum lack, and with lung below
    them, which the dome of the diaphragm lacks.
    """
    aerated = aerated | _dependent_layer(aerated, hu, step)
    box = bounding_box(aerated)
    lung = aerated[box]
    outwards = slice(None, None, -1 if side == RIGHT else 1)
    lung_inside = np.logical_or.accumulate(lung[..., outwards], 2)[..., outwards]
    lung_inside = ndimage.gaussian_filter(lung_inside.astype(np.float32), 10 / step, truncate=2) > 0.5
    lung_below = np.logical_or.accumulate(lung, 0)
    hollows = close(lung, step, 40.0) & lung_inside & lung_below & (hu[box] < BONE_HU) & ~lung
    deep = ndimage.binary_opening(hollows, _IN_SLICE)  # not the shallow dents of the ribs
    filled = np.zeros_like(aerated)
    filled[box] = ndimage.binary_fill_holes(close(lung | deep, step, 6.0))
    return filled


def sideways_centres(labels: Bytes, count: int) -> Floats:
    """The mean x of each label from 1 to `count`, or NaN, from a sample of rows."""
    sample = labels[:, :: max(1, labels.shape[1] // 64)]
    profiles = np.array([(sample == label).sum((0, 1)) for label in range(1, count + 1)])
    with np.errstate(invalid="ignore"):
        return np.asarray(profiles @ np.arange(labels.shape[2]) / profiles.sum(1))


def _nearer_side(sides: Bytes, step: Floats) -> Bytes:
    if not (sides == RIGHT).any() or not (sides == LEFT).any():
        return np.full_like(sides, LEFT if (sides == LEFT).any() else RIGHT)
    nearer_right = distance_from(sides == RIGHT, step) < distance_from(sides == LEFT, step)
    return np.where(nearer_right, np.uint8(RIGHT), np.uint8(LEFT))


def name_sides(labels: NDArray[Any], spacing: Floats, name: str) -> Bytes:
    """A supplied lung mask as RIGHT and LEFT. One with a single label is split in two."""
    box = bounding_box(labels)
    inside = labels[box] != 0
    found = np.unique(labels[box][inside]).tolist()
    if found == [RIGHT, LEFT]:
        return labels.astype(np.uint8)
    if len(found) != 1:
        raise DataError(f"{name} must hold 1 for the right lung and 2 for the left, or one label for both.")
    factors = block_factors(spacing, 3.0)
    coarse = np.pad(block_means(inside, factors) > 0, 1)
    middle = (labels.shape[2] / 2 - box[2].start) / factors[2] + 1
    sides = _separate(coarse, np.zeros_like(coarse), spacing * factors, middle)[1:-1, 1:-1, 1:-1]
    lungs = np.zeros(labels.shape, np.uint8)
    lungs[box] = inside * spread_blocks(sides, factors, inside.shape)
    return lungs


def add_to_lungs(lungs: Bytes, opacities: Bytes, spacing: Floats) -> Bytes:
    """Opacities that touch the lungs become part of the nearer one."""
    beyond = opacities.view(np.bool_) & (lungs == 0)
    if not beyond.any():
        return lungs
    box, factors = bounding_box(lungs | opacities), block_factors(spacing, 3.0)
    sides = lungs[box][:: factors[0], :: factors[1], :: factors[2]]
    joined = ndimage.binary_propagation(sides > 0, mask=block_means((lungs[box] | opacities[box]) > 0, factors) > 0)
    grown = lungs.copy()
    grown[box] += beyond[box] * spread_blocks(
        joined * _nearer_side(sides, spacing * factors), factors, lungs[box].shape
    )
    return grown
