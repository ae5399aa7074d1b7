"""When each patient first had a code of each Elixhauser group."""

import re

import numpy as np

from wardlink_client.tables.columns import SiteColumns
from wardlink_common.arrays import Floats
from wardlink_common.clinical.elixhauser import GROUPS, code_groups

FEWEST_TO_JUDGE = 20


def first_coded(site: SiteColumns, name: str) -> Floats:
    """(groups, rows) seconds after admission: NaN for never, and minus infinity for a code without a time column."""
    first = np.full((len(GROUPS), len(site)), np.nan)
    for entries in site.entries(name):
        column = entries.column
        cells, codes = column.distinct()
        found = [[code_groups(code) for code in re.findall(r"[^\s,;|/'\"\[\]]+", cell)] for cell in cells]
        usable = np.array([*(any(groups is not None for groups in cell) for cell in found), False])[codes]
        unusable = (codes >= 0) & ~usable
        if unusable.sum() >= FEWEST_TO_JUDGE and not usable.any():
            column.refuse(unusable, "no cell holds an ICD-10 code, such as I50.9 or I509.")
        column.note(unusable, "a cell without an ICD-10 code, ignored")
        bits = np.array([*(np.bitwise_or.reduce([groups or 0 for groups in [0, *cell]]) for cell in found), 0])[codes]
        seconds = np.full(len(column), -np.inf) if entries.seconds is None else entries.seconds
        column.note(usable & np.isnan(seconds), "a code without a time, ignored")
        for group in range(len(GROUPS)):
            held = np.flatnonzero(bits >> group & 1)
            np.fmin.at(first[group], entries.owner[held], seconds[held])
    return first
