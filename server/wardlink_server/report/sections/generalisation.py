"""How the model did hospital by hospital, and against each hospital's own."""

from dataclasses import replace

from wardlink_server.report.blocks import Block, Figure, Heading, Row, Section, Table, Text
from wardlink_server.report.charts import Estimate, forest, heat_map
from wardlink_server.report.svg import Axis
from wardlink_server.report.view import View
from wardlink_server.report.wording import (
    ABSENT,
    AT_NEW_HOSPITALS,
    MEASURES,
    TESTS,
    compared_row,
    counted,
    number,
    p_value,
    plotted,
    span,
    with_interval,
)
from wardlink_server.validation import GROUPS, MOST_SINGLE_SITES

MOST_DRAWN = 70
POOLED = ("observed_expected", "calibration_slope")
_HOW = {
    "held_out": "Each hospital was tested on a model that was built from the start without it: preprocessing, tuning "
    "and weights.",
    "external": "These hospitals had no part in training, and tested the final model.",
    "temporal": "These patients came after the training period, at the hospitals that trained the model.",
    "internal": "Each patient was scored by models that never saw them, but that were tuned with them and trained at "
    "their hospital. These figures are a little optimistic.",
}


def site_forest(view: View, test: str, measure: str, most: int = MOST_DRAWN) -> Figure | None:
    """Only the largest hospitals are drawn; the pooled rows still cover all."""
    results = dict(view.by_site(view.get("evaluation", test, "sites")))
    own = {
        name: found["metrics"][measure] for name, found in results.items() if found and found["metrics"].get(measure)
    }
    rows = [plotted(name, found) for name, found in own.items()][:most]
    left_out = len(own) - len(rows)
    if measure == view.primary:
        for group in view.get(test, "ensemble", "small_sites") or ():
            text = f"about {number(group[measure], '.2f')}"
            rows += [] if left_out else [Estimate(f"{len(group['sites'])} small hospitals", group[measure], text=text)]
    if not rows:
        return None
    if pooled := view.get("evaluation", test, "random_effects", measure):
        rows.append(plotted("Pooled", pooled, style="pooled"))
        low, high = pooled["prediction_low"], pooled["prediction_high"]
        if low is not None and test in AT_NEW_HOSPITALS:
            rows.append(Estimate("A new hospital", None, low, high, span(low, high, ".2f"), "range"))
    ends = [end for row in rows for end in (row.value, row.low, row.high) if end is not None]
    if measure == view.primary:
        guide, axis = 0.5, Axis(MEASURES[measure], max(min(0.52, *ends) - 0.04, 0), 1)
    else:
        log = measure == "observed_expected"
        ends = [min(max(end, 0.1 if log else -1), 10 if log else 4) for end in ends]
        guide, axis = 1, Axis.around(MEASURES[measure], [*ends, 0.8, 1.25], log)
    notes = [f"The {most} largest of {len(own)}."] if left_out else []
    notes += (
        [f"Not estimable alone at {counted(len(results) - len(own), 'hospital')}."] if len(own) < len(results) else []
    )
    caption = f"{MEASURES[measure]} in {TESTS[test]}"
    return Figure(caption, forest(rows, axis, guide, 230), " ".join(["With 95% intervals.", *notes]))


def generalisation_section(view: View) -> Section:
    blocks: list[Block] = []
    many = len(view.get("evaluation", "held_out", "sites") or ()) > MOST_SINGLE_SITES
    grouped = f" They were left out in {GROUPS} groups." if many else ""
    for test in view.tests:
        figures = [site_forest(view, test, measure) for measure in (view.primary, *POOLED)]
        blocks += [
            Heading(TESTS[test].capitalize()),
            Text(_HOW[test] + grouped * (test == "held_out")),
            *_pooled_table(view, test),
        ]
        blocks += [Row([figure for figure in figures if figure]), _site_table(view, test)]
    return Section("Hospital by hospital", blocks)


def _pooled_table(view: View, test: str) -> list[Block]:
    rows = [
        [
            MEASURES[measure],
            str(pooled["sites"]),
            with_interval(pooled),
            span(pooled["prediction_low"], pooled["prediction_high"]) if test in AT_NEW_HOSPITALS else "",
            number(pooled["i2"], ".0%"),
            number(pooled["tau2"]),
            p_value(pooled["q_p"]),
        ]
        for measure, pooled in view.get("evaluation", test, "random_effects").items()
        if pooled
    ]
    header = ["Measure", "Hospitals", "Pooled (95% interval)", "A new hospital", "I²", "τ²", "p for differences"]
    note = (
        "Random effects. 'A new hospital' is the 95% prediction interval. I² is the share of the spread between "
        "hospitals that chance does not explain."
    )
    return [Table(f"Pooled over hospitals: {TESTS[test]}", header, rows, note)] if rows else []


def _site_table(view: View, test: str) -> Table:
    measures = (view.primary, "brier", *POOLED)
    rows = [
        [name, str(found["events"]), *(with_interval(found["metrics"].get(measure)) for measure in measures)]
        if found
        else [name, f"{ABSENT}: too few events or non-events"]
        for name, found in view.by_site(view.get("evaluation", test, "sites"))
    ]
    return Table(f"Each hospital: {TESTS[test]}", ["Hospital", "Events", *map(MEASURES.__getitem__, measures)], rows)


def own_model_figure(view: View, most: int) -> Figure | None:
    compared = [(name, found) for name, found in view.by_site(view.get("local_models", "against_federated")) if found]
    overall = view.get("local_models", "overall")
    if not compared or not overall:
        return None
    rows = [plotted(name, found["difference"], "+.3f") for name, found in compared[:most]]
    rows.append(plotted("All", overall["difference"], "+.3f", style="pooled"))
    rows = [replace(row, text=row.text.partition(" ")[0]) for row in rows]
    ends = [end for row in rows for end in (row.low, row.high)]
    axis = Axis.around(f"Gain in {view.primary_name}", [*ends, -0.01, 0.01])
    note = "Right of the dashed line, the shared model was better."
    note += f" The {most} largest of {len(compared)}." if len(compared) > most else ""
    return Figure("Shared model against own model", forest(rows, axis, 0, 260), note)


def federating_section(view: View) -> Section:
    against = dict(view.by_site(view.get("local_models", "against_federated")))
    if overall := view.get("local_models", "overall"):
        against["All of these"] = overall
    if not any(against.values()):
        return Section("Shared or own model", [])
    rows = [compared_row(name, found) for name, found in against.items()]
    blocks: list[Block] = [
        Text(
            "Each hospital also built the same model from its own patients alone. Both were tested on the same "
            "cross-validation folds, and both carry the same privacy noise, which costs a small hospital more."
        ),
        Table(f"{view.primary_name} at each hospital", ["Hospital", "Shared", "Own", "Difference", "p"], rows),
    ]
    return Section("Shared or own model", [*blocks, *_matrix(view)])


def _matrix(view: View) -> list[Block]:
    matrix = {name: dict(view.by_site(line)) for name, line in view.by_site(view.get("local_models", "matrix"))}
    tested = [name for name in view.names.values() if any(line.get(name) for line in matrix.values())]
    if not tested:
        return []
    values = [[(line.get(name) or {}).get("value") for name in tested] for line in matrix.values()]
    picture = heat_map(list(matrix), tested, values, lambda value: (value - 0.5) / 0.45, lambda value: f"{value:.2f}")
    rows = [[trained, *(with_interval(line.get(name), ".2f") for name in tested)] for trained, line in matrix.items()]
    note = f"{view.primary_name} of the model trained at the row's hospital, tested at the column's. "
    return [
        Figure("Train here, test there", picture, note + "On the diagonal it is cross-validated."),
        Table("Train here, test there, with intervals", ["Trained at", *tested], rows, folded=True),
    ]
