"""The ensemble's learners, the selection of features, and what images add."""

from wardlink_server.report.blocks import Beside, Block, Figure, Section, Table, Text
from wardlink_server.report.charts import Series, curves, forest
from wardlink_server.report.svg import Axis
from wardlink_server.report.view import View
from wardlink_server.report.wording import TESTS, listed, number, p_value, plotted, with_interval

_FEATURE_SETS = {"clinical": "Clinical", "imaging": "Images", "both": "Both"}


def model_section(view: View) -> Section:
    text = "The score is a weighted mean of these learners. The file model.wardlink holds the whole model."
    if view.get("effective_sample"):
        text += f" The weights rest on an effective sample of {view.get('effective_sample'):,.0f} patients."
    rules = view.get("weights_by_rule") or {}
    others = [rule for rule in rules if rule != view.get("study", "learners", "weights")]
    rows = [
        [name, view.get("settings", name) or "", f"{weight:.2f}", *(f"{rules[rule][name]:.2f}" for rule in others)]
        for name, weight in view.results["weights"].items()
    ]
    header = ["Learner", "Tuned setting", "Weight", *(f"By the '{rule}' rule" for rule in others)]
    blocks = [Text(text), Table("Learners", header, rows, text_columns=(0, 1)), *_learner_results(view)]
    blocks += _selection(view)
    if view.get("bedside"):
        blocks.append(Beside("The bedside points score, on a card for printing", "card.html"))
    if unused := view.get("unused_terms"):
        blocks.append(
            Table("Terms that no model uses", ["Term", "Why"], list(unused.items()), "", (0, 1), len(unused) > 8)
        )
    return Section("The model", blocks)


def _learner_results(view: View) -> list[Block]:
    blocks: list[Block] = []
    models = [*view.results["weights"], "ensemble"]
    for test in (test for test in view.tests if view.overall(test, view.primary)):
        gains = view.get("evaluation", test, "differences")
        rows = [
            [name, with_interval(view.overall(test, view.primary, name))]
            + ([with_interval(gains[name], "+.3f"), p_value(gains[name]["p"])] if gains.get(name) else ["", ""])
            for name in models
        ]
        header = ["Model", view.primary_name, "The ensemble's gain", "p, paired"]
        blocks.append(Table(f"Each learner in {TESTS[test]}", header, rows))
    if repeated := view.get("repeated_cv"):
        rows = [
            [name, *(number(found[key]) for key in ("median", "q1", "q3"))]
            for name, found in repeated["models"].items()
        ]
        caption = f"{view.primary_name} over {repeated['splits']} cross-validation splits"
        blocks.append(Table(caption, ["Model", "Median", "Lower quartile", "Upper quartile"], rows))
    return blocks


def _selection(view: View) -> list[Block]:
    found = view.get("selection")
    if not found:
        return []
    steps = listed(f"{step['features']:,.0f} after {step['method']}" for step in found["steps"])
    blocks: list[Block] = [Text(f"Features were selected inside each fold. On average there remained {steps}.")]
    if points := found.get("curve"):
        sizes, values = [point["k"] for point in points], [point["concordance"] for point in points]
        series = [Series("", sizes, values), Series("", sizes, values, style="points")]
        axes = Axis.around("Number of features", sizes), Axis.around(view.primary_name, values)
        picture = curves(series, *axes, (370, 200), one_colour=True)
        blocks.append(Figure("Choosing the number of features", picture, f"{found['k']} were kept."))
    columns = {"kept": "Folds that kept it", "p_values": "Median p", "vif": "Median VIF", "ranks": "Mean rank"}
    columns = {key: title for key, title in columns.items() if found.get(key)}
    names = dict.fromkeys(name for key in columns for name in found[key])
    rows = [
        [name, *("" if (value := found[key].get(name)) is None else f"{value:.3g}" for key in columns)]
        for name in names
    ]
    return [*blocks, Table("Selected features", ["Feature", *columns.values()], rows, folded=True)]


def imaging_section(view: View) -> Section:
    found = view.get("imaging")
    if not found:
        return Section("What images add", [])
    extracted = listed(f"{count:,} {group}" for group, count in found["features"].items())
    kept = " to ".join(map(str, sorted({min(found["kept_by_fold"], default=0), max(found["kept_by_fold"], default=0)})))
    blocks: list[Block] = [Text(f"The hospitals extracted {extracted} features. Screening kept {kept} in each fold.")]
    comparisons = {"Cross-validation": found["cross_validated"], "External hospitals": found["external"]}
    comparisons |= {
        f"{column}: {label}": compared
        for column, groups in found["subgroups"].items()
        for label, compared in groups.items()
    }
    comparisons = {name: compared for name, compared in comparisons.items() if compared}
    if comparisons:
        drawn = [plotted(name, compared["gain"], "+.3f") for name, compared in comparisons.items()]
        axis = Axis.around(f"Gain in {view.primary_name}", [0, *(end for row in drawn for end in (row.low, row.high))])
        rows = [
            [
                name,
                *(with_interval(compared[key]) for key in _FEATURE_SETS),
                with_interval(compared["gain"], "+.3f"),
                p_value((compared["gain"] or {}).get("p")),
            ]
            for name, compared in comparisons.items()
        ]
        blocks.append(
            Figure("Gain from adding images to clinical features", forest(drawn, axis, 0), "Among imaged patients.")
        )
        blocks.append(
            Table(f"{view.primary_name} by kind of feature", ["", *_FEATURE_SETS.values(), "Gain", "p"], rows)
        )
    if rows := [[name, str(folds)] for name, folds in found["most_kept"].items()]:
        blocks.append(Table("Image features that screening kept most often", ["Feature", "Folds"], rows, folded=True))
    return Section("What images add", blocks)
