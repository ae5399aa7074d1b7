"""Kaplan-Meier curves on the fixed time grid, with site-stratified log-rank tests."""

from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import ndtri

from wardlink_common.arrays import Floats
from wardlink_common.ensemble.training import Trained
from wardlink_common.federation import Federation
from wardlink_common.questions.base import Rows
from wardlink_common.questions.cohort import TIME_CELLS, time_grid
from wardlink_common.questions.description import GroupSurvival, RiskGroupSurvival, SubgroupSurvival
from wardlink_common.small_cells import SmallCells
from wardlink_common.study import Study
from wardlink_common.subgroups import declared_subgroups
from wardlink_server.description import significance

RISK_GROUPS = ("lower", "middle", "higher")
RISK_CUTS = (0.0, 0.9)
"""On the ensemble's rank-probit score: about the lower half, the next third and the top sixth."""


def _has_curves(study: Study) -> bool:
    """A log-rank test takes each row for another patient."""
    return study.report.describe and study.outcome.kind == "survival" and study.rows_per_patient == 1


async def subgroup_curves(federation: Federation, rows: Rows) -> dict[str, Any]:
    if not _has_curves(federation.study):
        return {}
    declared = {column: groups.labels for column, groups in declared_subgroups(federation.study).items()}
    splits: dict[str | None, tuple[str, ...]] = {None: ("all patients",)}
    splits.update(declared.items())
    overall, *others = await federation.gather(
        _compare(federation, SubgroupSurvival(rows=rows, column=column, groups=len(labels)), labels)
        for column, labels in splits.items()
    )
    return {"survival": {"overall": overall, "subgroups": dict(zip(declared, others, strict=True))}}


async def risk_group_curves(federation: Federation, rows: Rows, trained: Trained) -> dict[str, Any]:
    if not _has_curves(federation.study):
        return {}
    question = RiskGroupSurvival(rows=rows, ensemble=trained.ensemble, cuts=RISK_CUTS, groups=len(RISK_GROUPS))
    cuts = {"score_cuts": list(RISK_CUTS), "risk_cuts": trained.curve.risk(np.array(RISK_CUTS)).tolist()}
    return {"risk_groups": await _compare(federation, question, RISK_GROUPS) | cuts}


async def _compare(federation: Federation, question: GroupSurvival, labels: tuple[str, ...]) -> dict[str, Any]:
    sums, outcome = await federation.total(question), federation.study.outcome
    patients, events, lost, excess, covariance = np.split(sums, np.cumsum([1, TIME_CELLS, TIME_CELLS, 1]), axis=1)
    cells = SmallCells(federation.policy.min_patients)
    shown = np.flatnonzero(patients[:, 0] >= max(cells.fewest, 3))
    lost = lost * outcome.allows("censored")
    found: dict[str, Any] = {
        "groups": {
            labels[group]: _curve(time_grid(outcome), patients[group, 0], events[group], lost[group], cells)
            for group in shown
        }
    }
    if len(shown) > 1 and not cells.hides(events[shown].sum()):
        noise = significance.NOISE_VARIANCE
        statistic, p = significance.log_rank(excess[shown, 0], covariance[np.ix_(shown, shown)], noise)
        found["log_rank"] = {"chi_squared": round(statistic, 1), "df": len(shown) - 1, "p": significance.two_digits(p)}
    return found


def _curve(grid: Floats, patients: float, events: Floats, lost: Floats, cells: SmallCells) -> dict[str, Any]:
    """The life-table estimate with Greenwood's log-log interval, for as long as enough patients are at risk.

    The running counts are rounded first, since the curve's steps would give them back.
    """
    events, lost = (
        np.diff(cells.rounded(isotonic_regression(np.cumsum(counts)).x), prepend=0) for counts in (events, lost)
    )
    at_risk = cells.rounded(np.array(patients)) - np.concatenate([[0], np.cumsum(events + lost)])
    periods = int((at_risk[:-1] >= cells.fewest).sum())
    exposed = np.maximum(at_risk[:-1] - lost / 2, 1)[:periods]
    hazard = np.minimum(events[:periods] / exposed, 1)
    survival = np.cumprod(1 - hazard)
    with np.errstate(divide="ignore", invalid="ignore"):
        reach = np.exp(ndtri(0.975) * np.sqrt(np.cumsum(hazard / (exposed * (1 - hazard)))) / -np.log(survival))
    low, high = (np.where(np.isnan(reach), np.nan, survival**power) for power in (reach, 1 / reach))
    return {
        "times": grid[: periods + 1].tolist(),
        "at_risk": [cells.shown(count) for count in at_risk[: periods + 1]],
        **{key: [1.0, *line.tolist()] for key, line in {"survival": survival, "low": low, "high": high}.items()},
    }
