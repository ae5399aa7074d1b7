"""Reasons for the site's staff to look at a lung mask before it is used."""

import numpy as np

from wardlink_client.segmentation.lungs import LEFT, RIGHT, sideways_centres
from wardlink_common.arrays import Bytes, Floats

ADULT_LUNGS_ML = (1000, 9500)
UNEVEN_TOPS_MM = 20
"""The two apices are nearly level, whatever the breath. The bases are not."""


def doubts_about(lungs: Bytes, spacing: Floats) -> list[str]:
    areas = np.array([[np.count_nonzero(plane == side) for plane in lungs] for side in (RIGHT, LEFT)])
    right, left = areas.sum(1) * spacing.prod() / 1000
    if not right + left:
        return ["No lungs were found."]
    doubts = []
    if not ADULT_LUNGS_ML[0] <= right + left <= ADULT_LUNGS_ML[1]:
        doubts.append(f"The lungs measure {right + left:.0f} mL, which is unusual for an adult.")
    if min(right, left) < 0.4 * max(right, left):
        doubts.append(f"The right lung measures {right:.0f} mL and the left {left:.0f} mL. Dense lung may be missing.")
    elif (gap := np.ptp(areas[:, ::-1].astype(bool).argmax(1)) * spacing[0]) > UNEVEN_TOPS_MM:
        doubts.append(f"One lung ends {gap:.0f} mm below the top of the other. Dense lung may be missing at its apex.")
    if np.subtract(*sideways_centres(lungs, 2)) > 0:
        doubts.append("The right lung lies on the patient's left. Check the labels and the image's orientation.")
    area = areas.sum(0)
    if max(area[0], area[-1]) > 0.25 * area.max():
        doubts.append("The scan cuts off the top or the bottom of the lungs.")
    return doubts
