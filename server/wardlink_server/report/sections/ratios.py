"""Adjusted hazard or odds ratios."""

import math

from wardlink_server.report.blocks import Block, Figure, Section, Table, Text
from wardlink_server.report.charts import forest
from wardlink_server.report.svg import Axis
from wardlink_server.report.view import View
from wardlink_server.report.wording import Json, listed, p_equals, p_value, plotted, to_scale

MOST_DRAWN = 40


def ratio_section(view: View) -> Section:
    adjusted, ratio = view.get("adjusted"), "Odds ratio" if view.binary else "Hazard ratio"
    if not adjusted:
        return Section("Adjusted ratios", [])
    if adjusted["refusal"]:
        return Section("Adjusted ratios", [Text(f"No adjusted model was fitted: {adjusted['refusal']}.")])
    rows = adjusted["coefficients"]
    text = (
        f"One unpenalised {'logistic model' if view.binary else 'Cox model, stratified by hospital,'} holds all the "
        "terms below. It describes associations, and plays no part in the predictions."
    )
    if adjusted["clustered"]:
        text += " Intervals are clustered by patient."
    if view.get("study", "report", "interactions"):
        text += " Where two terms interact, the ratio of each holds where the other is zero."
    if any(row["screened"] for row in rows):
        text += (
            " Screened terms were chosen on these outcomes, so they get no p-value and their intervals are too narrow."
        )
    blocks: list[Block] = [Text(text), *_proportional_hazards(adjusted), *_figure(rows, ratio)]
    trends = ["p, proportional hazards"] if adjusted["proportional_p"] is not None else []
    lines = [_line(row)[: 4 + len(trends)] for row in rows]
    if view.binary and not rows[0]["note"]:
        lines[0] = ["intercept", f"log odds {rows[0]['coef']:.3f} where every term is zero"]
    blocks.append(Table(f"{ratio}s per unit", ["Term", ratio, "95% interval", "p", *trends], lines))
    return Section("Adjusted ratios", blocks)


def _scaled(row: Json, per: float) -> dict[str, float]:
    """The ratio and its interval for a rise of `per`."""
    logs = ((row["coef"] + z * row["se"]) * per for z in (0, -1.959964, 1.959964))
    return dict(zip(("value", "low", "high"), (math.exp(min(log, 700)) for log in logs), strict=True))


def _line(row: Json) -> list[str]:
    """Per unit, unless a whole unit is far beyond the term's spread, or lost in it."""
    if row["note"]:
        return [row["term"], row["note"]]
    per = 10.0 ** math.floor(math.log10(row["sd"])) if row["sd"] and not 0.2 < row["sd"] < 100 else 1
    ratio, low, high = (f"{end:.3f}" if 0.001 < end < 1000 else f"{end:.2g}" for end in _scaled(row, per).values())
    p = "screened" if row["screened"] else p_value(row["p"])
    name = row["term"] if per == 1 else f"{row['term']} (per {per:g})"
    return [name, ratio, f"{low} to {high}", p, p_value(row["proportional_p"])]


def _proportional_hazards(adjusted: Json) -> list[Block]:
    p = adjusted["proportional_p"]
    if p is None:
        return []
    if p >= 0.05:
        return [Text(f"The test of proportional hazards found no departure overall ({p_equals(p)}).")]
    tested = {
        row["term"]: row["proportional_p"] for row in adjusted["coefficients"] if row["proportional_p"] is not None
    }
    drifting = [term for term in sorted(tested, key=tested.__getitem__) if tested[term] < 0.05]
    terms = f", notably for {listed(drifting, 6)}" if drifting else ""
    return [
        Text(f"Hazards are not proportional ({p_equals(p)}){terms}. Read the ratios as averages over time.", "warning")
    ]


def _figure(rows: list[Json], ratio: str) -> list[Block]:
    known = [row for row in rows if not row["note"] and row["term"] != "intercept" and row["se"]]
    clearest = sorted(known, key=lambda row: -abs(row["coef"] / row["se"]))[:MOST_DRAWN]
    drawn = []
    for row in filter(clearest.__contains__, known):
        estimate = {key: min(end, 1e6) for key, end in _scaled(row, row["sd"] or 1).items()}
        drawn.append(plotted(row["term"] + (f" (per {to_scale(row['sd'], row['sd'])})" if row["sd"] else ""), estimate))
    if not drawn:
        return []
    ends = [min(max(end or 1, 0.02), 50) for row in drawn for end in (row.low, row.high)]
    note = "A measurement's ratio is per SD, so that they can be compared."
    note += f" The {MOST_DRAWN} clearest of {len(known)} terms." if len(known) > MOST_DRAWN else ""
    picture = forest(drawn, Axis.around(ratio, [1, *ends], log=True), 1, 340)
    return [Figure(f"{ratio}s with 95% intervals", picture, note)]
