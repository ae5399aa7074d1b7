"""The quality of the sites' data: patient flow, what reading changed, and signs of a wrong unit."""

from typing import Any

import numpy as np

from wardlink_common.arrays import Floats, Integers
from wardlink_common.federation import Federation
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.protocol.messages import Welcome
from wardlink_common.questions.base import Rows
from wardlink_common.questions.columns import DOUBLINGS, ScaleProfile
from wardlink_common.small_cells import SmallCells
from wardlink_common.tallies import LEFT_OUT

SMALLEST_RATIO = 1.5
"""Haemoglobin in mmol/L and in g/dL, a factor of 1.6, is the closest pair of common units."""
SEPARATION = 0.6
"""How much the shares of patients above the midpoint must differ between a site and the others."""
FEWEST_VALUES = 10
MOST_FEATURES = 500


async def assess_quality(federation: Federation, survey: Survey, welcomes: dict[str, Welcome]) -> dict[str, Any]:
    """The key `quality` of results.json. Missingness is part of Table 1."""
    cells, daily = SmallCells(federation.policy.min_patients), federation.study.daily is not None
    sites = {site: _site_counts(welcome, cells, daily) for site, welcome in welcomes.items()}
    return {
        "quality": {"sites": sites, "unit_flags": await find_unit_flags(federation, survey), "fewest": cells.fewest}
    }


def _site_counts(welcome: Welcome, cells: SmallCells, daily: bool) -> dict[str, Any]:
    steps = {what.removeprefix(LEFT_OUT): count for what, count in welcome.tallies.items() if what.startswith(LEFT_OUT)}
    analysed = welcome.patients if daily else welcome.rows
    return {
        # From published values only: the true sum, beside the exact number analysed, could give a hidden step back.
        "screened": analysed + sum(map(cells.coarse, steps.values())),
        "left_out": {reason: cells.shown(count) for reason, count in steps.items()},
        "patients": welcome.patients,
        "rows": welcome.rows,
        "changes": {
            what: cells.shown(count) for what, count in welcome.tallies.items() if not what.startswith(LEFT_OUT)
        },
    }


async def find_unit_flags(federation: Federation, survey: Survey) -> list[dict[str, Any]]:
    """A site is flagged if its geometric mean is far from the other sites', and its values hardly overlap theirs."""
    sites = federation.sites
    numeric = [
        index for index in survey.usable if survey.terms[index].group == "clinical" and not survey.is_flag[index]
    ]
    columns = np.array([index for index in numeric if survey.centre[index] > 0][:MOST_FEATURES], np.int64)
    if len(sites) < 2 or not len(columns):
        return []

    async def profile(among: tuple[str, ...], terms: Integers, centre: Floats) -> Floats:
        return await federation.total(ScaleProfile(rows=Rows(sites=among), columns=terms, centre=centre))

    sums = np.array(await federation.gather(profile((site,), columns, survey.centre[columns]) for site in sites))
    positive, total, _, varying = sums.transpose(1, 0, 2)
    # A site's constant, such as its number of beds, is no evidence of a unit.
    telling = (positive >= FEWEST_VALUES) & (varying > 0.2 * positive + 2)
    levels = np.log2(survey.centre[columns]) + DOUBLINGS * total / np.maximum(positive, 1)
    usual = np.array(
        [
            _median_site(level[known], size[known])
            for level, size, known in zip(levels.T, positive.T, telling.T, strict=True)
        ]
    )

    async def confirm(place: int) -> list[dict[str, Any]]:
        distance = levels[place] - usual
        suspect = np.flatnonzero(telling[place] & (np.abs(distance) > np.log2(SMALLEST_RATIO)))
        if not len(suspect):
            return []
        midpoint, others = 2 ** (usual + distance / 2)[suspect], sites[:place] + sites[place + 1 :]
        own, rest = await federation.gather(
            profile(among, columns[suspect], midpoint) for among in ((sites[place],), others)
        )
        shares = [np.clip(part[2] / np.maximum(part[0], 1), 0, 1) for part in (own, rest)]
        apart = np.sign(distance[suspect]) * (shares[0] - shares[1]) > SEPARATION + 1 / np.maximum(
            np.minimum(own[0], rest[0]), 1
        )
        return [
            {
                "site": sites[place],
                "feature": survey.terms[columns[found]].name,
                "ratio": float(f"{2 ** distance[found]:.2g}"),
            }
            for found in suspect[apart]
        ]

    return [flag for found in await federation.gather(map(confirm, range(len(sites)))) for flag in found]


def _median_site(levels: Floats, sizes: Floats) -> float:
    """The level of the site that holds the median patient."""
    return float(np.quantile(levels, 0.5, weights=sizes, method="inverted_cdf")) if len(levels) else np.nan
