"""Discrimination, calibration and clinical usefulness, over all tested patients and within subgroups."""

from collections.abc import Sequence

from wardlink_server.report.blocks import Block, Figure, Heading, Row, Section, Table
from wardlink_server.report.charts import Estimate, Series, Values, curves, forest
from wardlink_server.report.svg import Axis
from wardlink_server.report.view import View
from wardlink_server.report.wording import (
    ABSENT,
    MEASURES,
    TESTS,
    Json,
    compared_row,
    number,
    p_equals,
    plotted,
    with_interval,
)


def _line(points: Sequence[Json], key: str, part: str = "value") -> Values:
    return [found[part] if isinstance(found := point[key], dict) else found for point in points]


def _banded(name: str, x: Values, points: Sequence[Json], key: str) -> Series:
    return Series(name, x, _line(points, key), _line(points, key, "low"), _line(points, key, "high"))


def _shares(label: str, high: float = 1) -> Axis:
    return Axis(label, 0, high, percent=True)


def performance_section(view: View) -> Section:
    if not view.tests:
        return Section("Performance", [])
    names = MEASURES | ({} if view.binary else {"auc": "AUC at the horizon"})
    rows = [
        [name, *(with_interval(view.overall(test, measure)) for test in view.tests)]
        for measure, name in names.items()
        if measure == view.primary or any(view.overall(test, measure) for test in view.tests)
    ]
    note = (
        "C and AUC say how well patients are ranked: 0.5 is chance and 1 is perfect. A lower Brier score is better. "
        "For perfect calibration the ratio and the slope are 1, and the intercept is 0."
    )
    if not view.binary:
        note += " All but C are at the horizon, weighted for censoring."
    note += " C compares patients of the same hospital, as does the AUC in left-out hospitals."
    header = ["Measure (95% interval)", *(TESTS[test].capitalize() for test in view.tests)]
    blocks: list[Block] = [Table("The ensemble's performance", header, rows, note)]
    for test in view.tests:
        found = view.get("evaluation", test)
        figures = [*_calibration_figures(found), *_curve_figures(found["curve"]), *_by_time(view, found)]
        details = [*([Row(figures)] if figures else []), *_threshold_tables(found), *_comparators(view, found)]
        blocks += [Heading(TESTS[test].capitalize()), *details] if details else []
    return Section("Performance", blocks)


def _calibration_figures(found: Json) -> list[Figure]:
    figures, bands = [], found["calibration"]
    if bands:
        predicted, ends = (
            _line(bands, "predicted"),
            [_line(bands, "observed", part) for part in ("value", "low", "high")],
        )
        top = min(1.08 * max(value or 0.01 for value in (*predicted, *ends[2])), 1)
        series = [Series("", [0, 1], [0, 1], style="guide"), Series("", predicted, ends[0], ends[1], ends[2], "points")]
        note = "Patients in bands of risk. On the dashed line, predictions are right."
        note += (
            "" if found["unreliability_p"] is None else f" Unreliability test: {p_equals(found['unreliability_p'])}."
        )
        figures.append(
            Figure("Calibration", curves(series, _shares("Predicted risk", top), _shares("Observed", top)), note)
        )
    if bands := found["risk_distribution"]:
        risks, below = [0.0], [0.0]
        for band in bands[:-1]:  # the last band has no upper end
            risks.append(band["high"])
            below.append(below[-1] + band["share"])
        picture = curves(
            [Series("", risks, below)], _shares("Predicted risk", risks[-1] or 1), _shares("Patients below")
        )
        figures.append(Figure("Distribution of risk", picture, "The share of patients whose risk is below each value."))
    return figures


def _curve_figures(points: Sequence[Json]) -> list[Figure]:
    points = [point for point in points if point["sensitivity"] and point["specificity"]]
    if len(points) < 2:
        return []
    thresholds, sensitivity = _line(points, "threshold"), _line(points, "sensitivity")
    alarms = [1 - point["specificity"]["value"] for point in points]
    ends = [[1, *_line(points, "sensitivity", part), 0] for part in ("value", "low", "high")]
    roc = [Series("", [0, 1], [0, 1], style="guide"), Series("", [1, *alarms, 0], ends[0], ends[1], ends[2])]
    benefit = _banded("The model", thresholds, points, "net_benefit")
    top = 1.1 * max(value or 0.01 for value in benefit.high)
    decision = [
        benefit,
        Series("Act for all", thresholds, _line(points, "treat_all")),
        Series("Act for none", [0, 1], [0, 0], style="guide"),
    ]
    impact = [
        Series("Flagged", thresholds, _line(points, "flagged_per_1000")),
        Series("Flagged, with event", thresholds, _line(points, "events_flagged_per_1000")),
    ]
    threshold = _shares("Risk threshold", points[-1]["threshold"])
    return [
        Figure("ROC curve", curves(roc, _shares("1 - specificity"), _shares("Sensitivity"))),
        Figure(
            "Precision and recall",
            curves(
                [_banded("", sensitivity, points, "ppv")], _shares("Sensitivity"), _shares("Positive predictive value")
            ),
        ),
        Figure(
            "Decision curve",
            curves(decision, threshold, Axis("Net benefit", -0.15 * top, top)),
            "The model is useful at thresholds where its line is the highest.",
        ),
        Figure("Clinical impact", curves(impact, threshold, Axis("Of 1,000", 0, 1000))),
    ]


def _by_time(view: View, found: Json) -> list[Figure]:
    unit = "" if view.get("study", "validation", "time_to_outcome") else f" {view.unit}"
    rows = [plotted(window["window"] + unit, window["auc"]) for window in found["auc_by_time"]]
    return [Figure("AUC by time to outcome", forest(rows, Axis("AUC", 0.4, 1), 0.5, 200))] if rows else []


def _threshold_tables(found: Json) -> list[Block]:
    columns = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}
    if any(point["ever_flagged"] for point in found["operating_points"]):
        columns["ever_flagged"] = "Events ever flagged"
    header = ["Risk threshold", *columns.values(), "Flagged of 1,000"]

    def cells(point: Json) -> list[str]:
        threshold = number(point["threshold"], ".1%") if point["threshold"] <= 1 else "never reached"
        shares = (with_interval(point[key], ".0%") for key in columns)
        return [threshold, *shares, number(point["flagged_per_1000"], ".0f")]

    chosen = [[point["rule"], *cells(point)] for point in found["operating_points"]]
    tables = [
        Table("At chosen thresholds", ["Rule", *header], chosen, "Thresholds were chosen on training data."),
        Table("At every threshold", header, list(map(cells, found["curve"])), text_columns=(), folded=True),
    ]
    return [table for table in tables if table.rows]


def _comparators(view: View, found: Json) -> list[Block]:
    rows = [compared_row(column, pair) for column, pair in found["comparators"].items()]
    header, note = ["Score", "The ensemble", "That score", "Difference", "p"], "On the patients who have that score."
    return [Table(f"{view.primary_name} against existing scores", header, rows, note)] if rows else []


def subgroup_section(view: View) -> Section:
    blocks: list[Block] = []
    for test in view.tests:
        drawn: list[Estimate] = []
        rows: list[list[str]] = []
        for column, groups in view.get("evaluation", test, "subgroups").items():
            drawn.append(Estimate(column, style="heading"))
            for label, found in groups.items():
                drawn.append(plotted(label, found[view.primary]))
                # Many events are withheld too, where few patients are without one.
                events = "withheld" if found["events"] is None else view.count(found["events"])
                counts = [view.count(found["patients"]), events] if view.get("risk_estimable") else [ABSENT] * 2
                ratio = with_interval(found["observed_expected"], ".2f")
                rows.append([f"{column}: {label}", *counts, with_interval(found[view.primary]), ratio])
        if rows:
            axis = Axis(view.primary_name, 0.4, 1)
            guide, note = view.get(test, "ensemble", view.primary), "The dashed line is the figure for all patients."
            header = ["Subgroup", "Patients", "Events", view.primary_name, MEASURES["observed_expected"]]
            blocks.append(Figure(f"Subgroups in {TESTS[test]}", forest(drawn, axis, guide), note))
            blocks.append(Table(f"Performance by subgroup: {TESTS[test]}", header, rows))
    return Section("Subgroups", blocks)
