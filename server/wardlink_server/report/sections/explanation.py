"""What the model relies on."""

from collections.abc import Mapping
from itertools import islice

from wardlink_server.report.blocks import Block, Figure, Heading, Row, Section, Table, Text
from wardlink_server.report.charts import Estimate, Series, curves, forest, heat_map
from wardlink_server.report.svg import Axis
from wardlink_server.report.view import View
from wardlink_server.report.wording import Json, number

MOST_BARS = 15
_KINDS = {"features": "feature", "variables": "time series", "groups": "group"}


def explanation_section(view: View) -> Section:
    permutation = view.get("explanation", "permutation")
    if not permutation or not permutation["features"]:
        return Section("What the model relies on", [])
    text = (
        "Each feature was shuffled among a hospital's patients, who were then scored again by models that never saw "
        "them. Correlated features share their credit, and none of this shows a cause."
    )
    if permutation["features_left_out"]:
        text += f" The {permutation['features_left_out']:,} features that go least with the score were not shuffled."
    trees = [_tree_figure(learner, shares) for learner, shares in view.get("explanation", "trees").items()]
    blocks: list[Block] = [
        Text(text),
        *(Row(_shuffled(view, kind, permutation)) for kind in _KINDS if permutation[kind]),
    ]
    blocks += [_table(view, permutation), Row(trees), *_in_subgroups(permutation), *_dependence(view)]
    return Section("What the model relies on", blocks)


def _bars(values: Mapping[str, float], label: str, noise: float | None = None, percent: bool = False) -> str:
    rows = [
        Estimate(
            name,
            value,
            noise and value - noise,
            noise and value + noise,
            number(value, ".0%" if percent else ".3f"),
            "bar",
        )
        for name, value in islice(values.items(), MOST_BARS)
    ]
    ends = [end for row in rows for end in (row.value, row.low, row.high)]
    return forest(rows, Axis.around(label, [0, *ends], percent=percent), 0, 190, letters=36)


def _ranked(found: Json) -> Json:
    """By the change in score, which the noise barely touches. By the fall in C, noise would pick the leaders."""
    return dict(sorted(found.items(), key=lambda item: -item[1]["score_change"]))


def _shuffled(view: View, kind: str, permutation: Json) -> list[Figure]:
    found, noise = _ranked(permutation[kind]), permutation["noise"]
    picture = _bars({name: own["score_change"] for name, own in found.items()}, "Mean change in score")
    note = "How far shuffling moves a patient's score, whose SD is about 1."
    figures = [Figure(f"Influence, by {_KINDS[kind]}", picture, note)]
    if noise is not None:
        picture = _bars({name: own["fall"] for name, own in found.items()}, f"Fall in {view.primary_name}", noise)
        note = "In the same order. The lines show the reach of the privacy noise."
        figures.append(Figure(f"Permutation importance, by {_KINDS[kind]}", picture, note))
    return figures


def _tree_figure(learner: str, shares: Mapping[str, float]) -> Figure:
    shares = dict(sorted(shares.items(), key=lambda item: -item[1]))
    note = "From the training data, so it favours features with many values."
    return Figure(f"Tree importance: {learner}", _bars(shares, "Share of the splits' gain", percent=True), note)


def _table(view: View, permutation: Json) -> Table:
    rows = [
        [name, _KINDS[kind], number(own["fall"]), number(own["score_change"])]
        for kind in _KINDS
        for name, own in _ranked(permutation[kind]).items()
    ]
    header = ["Shuffled", "Kind", f"Fall in {view.primary_name}", "Mean change in score"]
    return Table("Permutation importance", header, rows, text_columns=(0, 1), folded=True)


def _in_subgroups(permutation: Json) -> list[Block]:
    groups = {
        f"{column}: {label}": found["features"]
        for column, labels in permutation["subgroups"].items()
        for label, found in labels.items()
        if found["features"]
    }
    if not groups:
        return []
    features = list(next(iter(groups.values())))
    values = [[group[name]["score_change"] for name in features] for group in groups.values()]
    top = max(map(max, values)) or 1
    picture = heat_map(list(groups), features, values, lambda value: value / top, lambda value: f"{value:.2f}")
    rows = [[label, *(number(group[name]["fall"]) for name in features)] for label, group in groups.items()]
    return [
        Figure("Influence within subgroups", picture, "The mean change in score when shuffled within the subgroup."),
        Table("Fall in discrimination within subgroups", ["Subgroup", *features], rows, folded=True),
    ]


def _dependence(view: View) -> list[Block]:
    found = view.get("explanation", "partial_dependence")
    if not found or not view.get("risk_estimable"):
        return []
    top = min(1.1 * max(risk for own in found.values() for risk in own["risks"]) or 1, 1)
    risk, figures = Axis("Mean predicted risk", 0, top, percent=True), []
    for name, own in found.items():
        values, unit = own["values"], view.get("study", "features", name, "unit")
        if isinstance(values[0], str):
            bars = [
                Estimate(value, mean, text=f"{mean:.1%}", style="bar")
                for value, mean in zip(values, own["risks"], strict=True)
            ]
            figures.append(Figure(name, forest(bars, risk, width=170)))
        else:
            series = [Series("", values, own["risks"]), Series("", values, own["risks"], style="points")]
            x = Axis.around(f"{name}, {unit}" if unit else name, values)
            figures.append(Figure(name, curves(series, x, risk, (270, 150), one_colour=True)))
    text = "The mean risk if every patient had that value, from about the 5th to the 95th percentile."
    return [Heading("Partial dependence"), Text(text), Row(figures)]
