"""One model's risks over all the tested patients together, in two rounds of perturbed sums."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.federation import Federation
from wardlink_common.questions.base import Rows
from wardlink_common.questions.risks import BandRisks, CalibrationGradient, EverFlagged, FlaggedCounts, RiskHistogram
from wardlink_common.questions.testing import ENSEMBLE, Trial
from wardlink_common.small_cells import SmallCells
from wardlink_server.evaluation.calibration_line import solve_line, without_noise
from wardlink_server.evaluation.curves import Confusion, Curve
from wardlink_server.evaluation.estimates import Estimate, Precision
from wardlink_server.evaluation.jobs import by_name
from wardlink_server.evaluation.site_measures import SiteMeasures, exact_gradient, exact_states
from wardlink_server.evaluation.thresholds import curve_thresholds
from wardlink_server.evaluation.totals import Totals, total_risks

FEWEST_IN_BAND = 20
CALIBRATION_GROUPS = 10


@dataclass(frozen=True)
class Glance:
    """The first round."""

    totals: Totals
    histogram: Floats


@dataclass(frozen=True)
class Pooled:
    measures: dict[str, Estimate]
    tables: dict[str, Any]
    """For the ensemble alone."""


async def glance_at(federation: Federation, rows: Rows, trial: Trial, model: str) -> Glance:
    histogram = federation.total(RiskHistogram(rows=rows, trial=trial, model=model))
    return Glance(*await federation.both(total_risks(federation, rows, trial, model), histogram))


async def pool_risks(
    federation: Federation,
    rows: Rows,
    trial: Trial,
    model: str,
    glance: Glance,
    own: list[SiteMeasures],
    rules: list[tuple[str, Floats]],
) -> Pooled:
    """`own` is empty unless every site gave its own measures. A rule has each site's threshold."""
    totals, study = glance.totals, federation.study
    if not totals.estimable:
        return Pooled({}, {})
    fewest = max(FEWEST_IN_BAND, 2 * federation.policy.min_patients) * totals.precision.noise
    thresholds = curve_thresholds(glance.histogram, fewest)
    by_site = np.tile(thresholds, (len(rows.sites), 1))
    about: dict[str, Any] = {"rows": rows, "trial": trial, "model": model, "events_known": bool(own)}

    questions: dict[str, Any] = {"curve": FlaggedCounts(thresholds=by_site, **about)}
    if model in trial.first.curves:
        questions["line"] = CalibrationGradient(centre=totals.mean_risk, **about)
    groups = _calibration_edges(thresholds)
    if model == ENSEMBLE:
        questions["places"] = BandRisks(edges=groups, **about)
        if rules:
            questions["rules"] = FlaggedCounts(thresholds=np.column_stack([cuts for _, cuts in rules]), **about)
        for key in ("curve", "rules"):
            if study.rows_per_patient > 1 and key in questions:
                with_zero = np.insert(questions[key].thresholds, 0, 0, axis=1)
                questions[f"{key} ever"] = EverFlagged(thresholds=with_zero, **about)
    found = await by_name(federation, {key: federation.total(question) for key, question in questions.items()})

    states = exact_states(own) if own else np.array([totals.events, totals.rows - totals.events])
    curve = Curve.smoothed(thresholds, found["curve"], states, bool(own), totals.precision)
    measures = {"auc": curve.auc, "average_precision": curve.average_precision}
    if "line" in found:
        measures |= {"brier": totals.brier, "observed_expected": totals.observed_expected}
        gradients, precision = found["line"], totals.precision
        if own:
            gradients = without_noise(gradients, exact_gradient(own, model), totals.mean_risk)
            precision = replace(precision, noise=0.0)
        measures |= solve_line(gradients, study.outcome.kind == "survival", precision)
    if model != ENSEMBLE:
        return Pooled(measures, {})
    points = [curve.confusion(np.median(cuts), *found["rules"][:, place]) for place, (_, cuts) in enumerate(rules)]
    operating = zip(rules, _rows(points, found.get("rules ever")), strict=True)
    tables = {
        "curve": _rows(curve.points(), found.get("curve ever")),
        "operating_points": [{"rule": rule} | row for (rule, _), row in operating],
        "calibration": curve.calibration(groups, found["places"], SmallCells(federation.policy.min_patients)),
        "risk_distribution": curve.distribution(),
    }
    return Pooled(measures, tables)


def _calibration_edges(thresholds: Floats) -> Floats:
    """Whole bands of the curve, at least two to a group where there are enough."""
    edges = np.concatenate([[0], thresholds, [1]])
    groups = int(np.clip(len(edges) // 2, 2, CALIBRATION_GROUPS))
    return np.asarray(edges[np.unique(np.linspace(0, len(edges) - 1, groups + 1).round().astype(int))])


def _rows(points: list[Confusion], ever: Floats | None) -> list[dict[str, Any]]:
    rows = [point.row() for point in points]
    if ever is not None:
        for row, flagged in zip(rows, ever[1:], strict=True):
            row["ever_flagged"] = Precision(1, 1).proportion(flagged, ever[0])
    return rows
