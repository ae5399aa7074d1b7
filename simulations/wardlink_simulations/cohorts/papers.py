"""Cohorts with the size, sites and kinds of column of four published COVID-19 studies.

The distributions and effects are invented to be plausible. They say nothing about those studies' patients.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from wardlink_common.errors import WardlinkError
from wardlink_simulations.cohorts.generator import Blueprint, Column, Differences, draw, flag, site_names

_PERSON = (
    Column("age", 62, 14, limits=(18, 100), severity=0.2, effect=0.55),
    Column("sex", levels=("Female", "Male"), shares=(0.38, 0.62), effect=0.1),
)
_VITALS = (
    Column("heart_rate", 98, 20, limits=(30, 220), severity=0.3, effect=0.1, bend=0.05, missing=0.02),
    Column("respiratory_rate", 26, 8, skewed=True, severity=0.45, effect=0.2, missing=0.02),
    Column("systolic_pressure", 112, 22, limits=(50, 240), severity=-0.3, effect=-0.15, bend=0.08, missing=0.02),
    Column("temperature", 37.6, 1, bend=0.1, missing=0.03),
    Column("spo2", 92, 4, limits=(50, 100), severity=-0.5, effect=-0.25, missing=0.03),
)
_LABS = (
    Column("creatinine", 1.5, 1.2, skewed=True, severity=0.4, effect=0.3, missing=0.04),
    Column("bun", 28, 20, skewed=True, severity=0.5, effect=0.25, missing=0.04),
    Column("wbc", 9.5, 4.5, skewed=True, severity=0.3, effect=0.1, missing=0.05),
    Column("lymphocyte_percent", 12, 7, skewed=True, limits=(0, 100), severity=-0.4, effect=-0.2, missing=0.15),
    Column("platelets", 230, 95, skewed=True, severity=-0.15, effect=-0.15, missing=0.05),
    Column("sodium", 137, 5, bend=0.05, missing=0.04),
    Column("albumin", 3.2, 0.55, limits=(1, 6), severity=-0.35, effect=-0.1, missing=0.18),
    Column("crp", 150, 100, skewed=True, severity=0.4, missing=0.3),
)
_HISTORY = (flag("diabetes", 0.4, effect=0.08), flag("hypertension", 0.6, 0.1), flag("cancer", 0.06, effect=0.15))

_BURDEN = tuple(
    Column(f"burden_{number}", 60, 55, skewed=True, severity=0.7, effect=0.15 * (number <= 4), scanned=True)
    for number in range(1, 17)
)
_TEXTURE = tuple(
    Column(f"texture_{number}", severity=0.5 * (number <= 12), effect=0.25 * (number <= 3), scanned=True)
    for number in range(1, 61)
)
_STOP_COVID = (
    Column("bmi", 32, 8, skewed=True, effect=0.08, missing=0.04),
    Column("pf_ratio", 150, 80, skewed=True, severity=-0.55, effect=-0.3, missing=0.35),
    Column("ph", 7.35, 0.1, severity=-0.45, effect=-0.3, missing=0.25),
    Column("lactate", 2, 1.5, skewed=True, severity=0.45, effect=0.2, missing=0.3),
    Column("icu_beds", 80, 55, skewed=True, effect=-0.35, per_site=True),
    flag("ventilated", 0.65, 0.6, 0.2),
    flag("vasopressors", 0.45, 0.55, 0.15),
    flag("altered_mental_status", 0.25, 0.3, 0.15),
)
_IRAN_UK = (
    Column("inr", 1.25, 0.35, skewed=True, severity=0.3, effect=0.25, missing=0.1),
    Column("rdw", 14.5, 1.8, skewed=True, severity=0.2, effect=0.25, missing=0.05),
    Column("mcv", 87, 7, effect=0.15, missing=0.05),
    Column("cholesterol", 140, 40, skewed=True, severity=-0.2, missing=0.3),
    flag("neurological_disorder", 0.1, effect=0.2),
)
_LAST_THREE = tuple(
    replace(
        column, name=f"{column.name}_{age}", severity=column.severity * (1.6 - 0.2 * age), effect=column.effect / age
    )
    for column in (*_VITALS, *_LABS[:4])
    for age in (1, 2, 3)
)

PAPERS = {
    "three-site-ct": Blueprint((*_PERSON, *_VITALS[3:], *_LABS[2:4], *_BURDEN, *_TEXTURE), 295, 3, 0.4),
    "stop-covid": Blueprint((*_PERSON, *_VITALS, *_LABS, *_HISTORY, *_STOP_COVID), 5075, 68, 0.364),
    "iran-uk": Blueprint((*_PERSON, *_LABS, *_HISTORY, *_IRAN_UK), 797, 2, 0.45),
    "mount-sinai": Blueprint((*_PERSON, *_HISTORY, *_LAST_THREE), 567, 4, 0.17),
}


def paper_cohort(
    paper: str,
    seed: int = 0,
    patients: int | None = None,
    sites: int | None = None,
    differences: Differences | None = None,
    lost_share: float = 0.0,
) -> pd.DataFrame:
    """One row a patient: `id`, `site`, `days`, `event` (by day 28), `lost`, `admitted` (a date), the features."""
    if paper not in PAPERS:
        raise WardlinkError(f"There is no cohort '{paper}'. The cohorts are: {', '.join(PAPERS)}.")
    plan = PAPERS[paper]
    plan = replace(
        plan,
        patients=patients or plan.patients,
        sites=sites or plan.sites,
        differences=differences or plan.differences,
        lost_share=lost_share,
    )
    drawn = draw(plan, seed)
    admitted = np.datetime64("2020-03-04") + np.random.default_rng([abs(seed), 1]).integers(0, 118, plan.patients)
    front = {
        "id": np.arange(1, plan.patients + 1),
        "site": np.array(site_names(plan.sites))[drawn.site],
        "days": drawn.time.round(1),
        "event": drawn.event.astype(int),
        "lost": drawn.lost.astype(int),
        "admitted": admitted.astype(str),
    }
    return pd.concat([pd.DataFrame(front), drawn.features], axis=1)
