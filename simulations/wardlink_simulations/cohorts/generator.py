"""A cohort from a description of its columns, at sites that differ by amounts that can be dialled."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr

from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.errors import WardlinkError
from wardlink_common.study.features import Level

MOST_VALUES = 10**8
FEWEST_AT_A_SITE = 10


@dataclass(frozen=True)
class Column:
    """Behind each column is a standard normal value, which correlates with the patient's hidden severity."""

    name: str
    mean: float = 0.0
    sd: float = 1.0
    skewed: bool = False
    """Log-normal, with the same mean and SD."""
    limits: tuple[float, float] = (-np.inf, np.inf)
    levels: tuple[Level, ...] = ()
    shares: tuple[float, ...] = ()
    """Of the levels; equal if not given."""
    severity: float = 0.0
    """The correlation with severity."""
    effect: float = 0.0
    """On the log hazard, per SD."""
    bend: float = 0.0
    """The same for the square: both extremes are dangerous."""
    missing: float = 0.0
    scanned: bool = False
    """Measured from an image, so that the site's scanner shifts and stretches it."""
    per_site: bool = False
    """A property of the hospital."""


def flag(name: str, share: float, severity: float = 0.0, effect: float = 0.0) -> Column:
    return Column(name, levels=(0, 1), shares=(1 - share, share), severity=severity, effect=effect)


@dataclass(frozen=True)
class Differences:
    """Each is a standard deviation between sites. Zero makes the sites alike."""

    size: float = 0.5
    """Of the log number of patients."""
    case_mix: float = 0.25
    """Of mean severity."""
    baseline_risk: float = 0.25
    """Of the log hazard."""
    censoring: float = 0.0
    """Of the log rate of loss to follow-up."""
    missingness: float = 0.5
    """Of the log odds that a value is missing."""
    scanner: float = 0.3
    """Of the shift of image features, in their own SDs."""


@dataclass(frozen=True)
class Blueprint:
    columns: tuple[Column, ...]
    patients: int
    sites: int
    event_share: float
    """By the horizon, if nobody were lost."""
    horizon: float = 28.0
    lost_share: float = 0.0
    """By the horizon, if nobody had the event."""
    differences: Differences = field(default_factory=Differences)
    rows_each: int = 1
    """A patient's rows follow one another, and are drawn independently."""


@dataclass(frozen=True)
class Drawn:
    features: pd.DataFrame
    site: Integers
    time: Floats
    event: Flags
    lost: Flags


def site_sizes(patients: int, sites: int, spread: float, random: np.random.Generator) -> Integers:
    """Log-normal sizes that add up to `patients`, none too small to take part."""
    if sites < 1 or patients < sites * FEWEST_AT_A_SITE:
        raise WardlinkError(f"{patients} patients cannot fill {sites} sites of at least {FEWEST_AT_A_SITE}.")
    weights = np.cumsum(np.exp(spread * random.normal(size=sites)))
    ends = np.rint(weights / weights[-1] * (patients - sites * FEWEST_AT_A_SITE)).astype(np.int64)
    return np.asarray(np.diff(ends, prepend=0) + FEWEST_AT_A_SITE)


def site_names(sites: int) -> list[str]:
    return [f"site{number:0{len(str(sites))}}" for number in range(1, sites + 1)]


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MOST_VALUES:
        raise WardlinkError(f"A generated cohort holds at most {MOST_VALUES:,} values.")


def draw(blueprint: Blueprint, seed: int) -> Drawn:
    rows, differences = blueprint.patients * blueprint.rows_each, blueprint.differences
    check_size(rows, len(blueprint.columns))
    random = np.random.default_rng(abs(seed))
    sizes = site_sizes(blueprint.patients, blueprint.sites, differences.size, random)
    site = np.repeat(np.arange(blueprint.sites), sizes * blueprint.rows_each)

    def by_site(spread: float) -> Floats:
        return np.asarray(spread * random.normal(size=blueprint.sites)[site])

    severity = by_site(differences.case_mix) + random.normal(size=rows)
    log_hazard, features = by_site(differences.baseline_risk), {}
    for column in blueprint.columns:
        own = by_site(1) if column.per_site else random.normal(size=rows)
        latent = column.severity * severity + np.sqrt(1 - column.severity**2) * own
        log_hazard += column.effect * latent + column.bend * np.minimum(latent**2, 9)
        if column.scanned:
            latent = latent * np.exp(by_site(differences.scanner / 2)) + by_site(differences.scanner)
        absent = random.random(rows) < expit(logit(column.missing) + by_site(differences.missingness))
        features[column.name] = _values(column, latent).mask(absent)

    horizon = blueprint.horizon
    death = random.exponential(size=rows) * np.exp(-log_hazard)
    death *= horizon / np.quantile(death, blueprint.event_share)
    loss_rate = -np.log1p(-blueprint.lost_share) / horizon * np.exp(by_site(differences.censoring))
    loss = random.exponential(size=rows) / np.maximum(loss_rate, 1e-300)
    time = np.minimum(np.minimum(death, loss), horizon)
    return Drawn(pd.DataFrame(features), site, time, death == time, loss == time)


def _values(column: Column, latent: Floats) -> "pd.Series[float]":
    if column.levels:
        shares = np.array(column.shares or [1.0] * len(column.levels))
        position = np.searchsorted(np.cumsum(shares / shares.sum())[:-1], ndtr(latent))
        return pd.Series(np.array(column.levels, object)[position])
    if column.skewed:
        variance = np.log1p((column.sd / column.mean) ** 2)
        values = column.mean * np.exp(np.sqrt(variance) * latent - variance / 2)
    else:
        values = column.mean + column.sd * latent
    digits = 2 - int(np.floor(np.log10(column.sd)))
    return pd.Series(np.clip(values.round(digits), *column.limits))
