"""The generated cohorts, by the names and options of the command line."""

import dataclasses

import numpy as np
import pandas as pd

from wardlink_common.errors import WardlinkError
from wardlink_simulations.cohorts.generator import Differences, check_size, site_names, site_sizes
from wardlink_simulations.cohorts.papers import paper_cohort
from wardlink_simulations.michigan import COLUMNS, michigan_cohort


def parse_differences(settings: list[str]) -> Differences:
    """From texts such as 'case_mix=0.5'."""
    known = [field.name for field in dataclasses.fields(Differences)]
    spreads = {}
    for setting in settings:
        name, _, value = setting.partition("=")
        spread = float(pd.to_numeric(value, errors="coerce"))
        if name not in known or not 0 <= spread <= 5:
            raise WardlinkError(f"'{setting}' must be NAME=SD, with SD from 0 to 5 and NAME one of {', '.join(known)}.")
        spreads[name] = spread
    return Differences(**spreads)


def named_cohort(
    name: str,
    seed: int,
    patients: int | None,
    sites: int | None,
    censoring: float | None,
    missing: float,
    differ: list[str],
) -> dict[str, pd.DataFrame]:
    if not name.startswith("michigan-"):
        if missing:
            raise WardlinkError("Only the Michigan designs take a share of missing values; the others have their own.")
        table = paper_cohort(name, seed, patients, sites, parse_differences(differ), censoring or 0)
    else:
        if differ:
            raise WardlinkError("The Michigan designs are as published, so their sites cannot differ.")
        patients, sites, share = patients or 2300, sites or 5, 0.6 if censoring is None else censoring
        check_size(patients, len(COLUMNS))
        generated = michigan_cohort(
            "linear" if name == "michigan-linear" else "nonlinear", abs(seed), patients, share, missing
        )
        sizes = site_sizes(patients, sites, 0, np.random.default_rng(0))
        table = generated.table.assign(site=np.repeat(site_names(sites), sizes))
    return {str(site): rows for site, rows in table.groupby("site")}
