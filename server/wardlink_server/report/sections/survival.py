"""Kaplan-Meier curves."""

from wardlink_server.report.blocks import Block, Figure, Row, Section, Table, Text
from wardlink_server.report.charts import Series, curves
from wardlink_server.report.svg import Axis
from wardlink_server.report.view import View
from wardlink_server.report.wording import Json, p_equals, with_interval

QUARTERS = (0, 0.25, 0.5, 0.75, 1)


def survival_section(view: View) -> Section:
    splits = {"All patients": view.get("cohort", "survival", "overall"), "By predicted risk": view.get("risk_groups")}
    splits |= {f"By {column}": found for column, found in (view.get("cohort", "survival", "subgroups") or {}).items()}
    splits = {title: found for title, found in splits.items() if found and found["groups"]}
    if not splits:
        return Section("Survival", [])
    rows = [
        [
            f"{title}: {label}",
            f"{time:g}",
            view.count(at_risk),
            with_interval({"value": survival, "low": low, "high": high}, ".1%"),
        ]
        for title, found in splits.items()
        for label, curve in found["groups"].items()
        for time, at_risk, survival, low, high in zip(
            *(curve[key] for key in ("times", "at_risk", "survival", "low", "high")), strict=True
        )
    ]
    blocks: list[Block] = [
        Text(
            "Kaplan-Meier curves of the training patients, with 95% intervals. They are known at nine fixed times, "
            "so that no patient's own time leaves a hospital. The numbers at risk stand beneath."
        ),
        Row([_figure(view, title, found) for title, found in splits.items()]),
        Table("The curves' values", ["Group", view.unit.capitalize(), "At risk", "Event-free"], rows, folded=True),
    ]
    return Section("Survival", blocks)


def _figure(view: View, title: str, found: Json) -> Figure:
    groups, horizon = found["groups"], view.outcome["horizon"]
    series = [
        Series(label if len(groups) > 1 else "", curve["times"], curve["survival"], curve["low"], curve["high"])
        for label, curve in groups.items()
    ]
    at_risk = {
        label if len(groups) > 1 else "at risk": {
            time: view.count(count)
            for time, count in zip(curve["times"], curve["at_risk"], strict=True)
            if round(time / horizon, 6) in QUARTERS
        }
        for label, curve in groups.items()
    }
    lowest = min(
        value for curve in groups.values() for value in (*curve["survival"], *curve["low"]) if value is not None
    )
    x = Axis(view.unit.capitalize(), 0, horizon, marks=tuple(horizon * share for share in QUARTERS))
    y = Axis("Event-free", max(lowest - 0.05, 0), 1, percent=True)
    notes = []
    if "risk_cuts" in found:
        cuts = " and ".join(f"{risk:.1%}" for risk in found["risk_cuts"])
        notes.append(f"Out-of-fold risk, cut at {cuts}." if view.get("risk_estimable") else "Out-of-fold score.")
    if "log_rank" in found:
        notes.append(f"Log-rank test, stratified by hospital: {p_equals(found['log_rank']['p'])}.")
    return Figure(title, curves(series, x, y, (370, 220), at_risk), " ".join(notes))
