"""What is printed of a bedside score: each item's bands and points, the risk per total, and each cut-off's accuracy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wardlink_common.arrays import Floats
from wardlink_common.bedside.items import Item
from wardlink_common.federation import Federation
from wardlink_common.losses.binary import expit
from wardlink_common.models.base import FoldModel
from wardlink_common.models.points import Points
from wardlink_common.preprocessing.steps import Preprocessing
from wardlink_common.questions.base import Rows
from wardlink_common.questions.learning import PointsTable
from wardlink_common.study import Study
from wardlink_common.study.validation import Subgroups

FEWEST_IN_CLASS = 20
"""Below this, a table would show mostly noise."""


@dataclass(frozen=True)
class Card:
    items: list[dict[str, Any]]
    total: FoldModel
    highest: int


def draw_card(study: Study, items: list[Item], per_flag: Floats, preprocessing: Preprocessing) -> Card:
    """Each item's lowest band gets no points. Items that earn none are left off."""
    printed, lowest, highest = [], 0.0, 0
    for item, own in zip(items, np.split(per_flag, np.cumsum([len(item.cuts) for item in items])[:-1]), strict=True):
        points = item.flags @ own
        lowest += points.min()
        earned = (points - points.min()).astype(int).tolist()
        if max(earned):
            highest += max(earned)
            declared = study.features[item.feature]
            missing = earned[item.patients.argmax()]
            bands = [{"label": label, "points": value} for label, value in _bands(item, earned)]
            if item.kind == "levels" and len(declared.levels or ()) > len(item.levels):
                bands.append({"label": "any other", "points": missing})
            printed.append({"feature": item.feature, "unit": declared.unit, "bands": bands, "missing": missing})
    total = Points(per_flag=per_flag, per_point=1, constant=-lowest)
    return Card(printed, FoldModel(preprocessing=preprocessing, scorer=total), highest)


def _bands(item: Item, points: list[int]) -> list[tuple[str, int]]:
    if item.kind != "number":
        return list(zip(item.levels or ("no", "yes"), points, strict=True))
    steps = np.flatnonzero(np.diff(points)).tolist()
    labels = Subgroups(cuts=tuple(item.cuts[step] for step in steps)).labels
    return list(zip(labels, [points[0], *(points[step + 1] for step in steps)], strict=True))


async def describe_card(federation: Federation, card: Card) -> dict[str, Any]:
    """The risks come from the training patients. Cut-offs are given for them and for each kind of test patients."""
    training = federation.study.training_sites(federation.sites)
    cohorts = {"training": Rows(sites=training)}
    if external := federation.study.validation.external_sites(federation.sites):
        cohorts["external"] = Rows(sites=external)
    if federation.study.validation.temporal:
        cohorts["temporal"] = Rows(sites=training, period="test")
    found = await federation.gather(
        federation.total(PointsTable(rows=rows, total=card.total, highest=card.highest)) for rows in cohorts.values()
    )
    # Totals that nobody has would otherwise hold noise alone.
    floor = 1.5 * federation.study.rows_per_patient
    counts = {name: np.where(own > floor, own, 0) for name, own in zip(cohorts, found, strict=True)}
    return {
        "items": card.items,
        "risk": risk_per_total(counts["training"]).tolist(),
        "cut_offs": {name: cut_offs(own) for name, own in counts.items() if own.sum(axis=1).min() >= FEWEST_IN_CLASS},
    }


def risk_per_total(counts: Floats) -> Floats:
    """Logistic regression on the total, from counts (event-free or event, totals). A slight ridge keeps it finite."""
    design = np.column_stack([np.ones(counts.shape[1]), np.linspace(-2, 2, counts.shape[1])])
    patients, parameters, ridge = counts.sum(axis=0), np.zeros(2), 0.01
    for _ in range(50):
        risk = expit(design @ parameters)
        information = (design.T * patients * risk * (1 - risk)) @ design + ridge * np.eye(2)
        step = np.linalg.solve(information, (counts[1] - patients * risk) @ design - ridge * parameters)
        parameters += step / max(np.abs(step).max(), 1)
    return expit(design @ parameters)


def cut_offs(counts: Floats) -> list[dict[str, float | None]]:
    """For calling a total of `at_least` or more positive. A predictive value over fewer than 10 patients is None."""
    (others, events), rows = counts.sum(axis=1).tolist(), list[dict[str, float | None]]()
    for total in range(1, counts.shape[1]):
        false, true = counts[:, total:].sum(axis=1).tolist()
        negative = others + events - false - true
        rows.append(
            {
                "at_least": total,
                "sensitivity": true / events,
                "specificity": 1 - false / others,
                "ppv": true / (true + false) if true + false >= 10 else None,
                "npv": (others - false) / negative if negative >= 10 else None,
            }
        )
    return rows
