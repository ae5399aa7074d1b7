"""The report's figures, as SVG images inside the page."""

import base64
import io
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

BLUE, GREY = "#0072B2", "#8a8f98"
# A '$' in a user's column name must not start a formula.
_STYLE: Any = {"text.parse_math": False, "svg.hashsalt": "wardlink", "svg.fonttype": "none", "font.size": 9}


def _rows(labels: list[str], axis_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7, 0.8 + 0.24 * len(labels)), layout="constrained")
    axes = figure.subplots()
    axes.set_yticks(range(len(labels)), [label if len(label) <= 45 else label[:44] + "…" for label in labels])
    axes.set(ylim=(len(labels) - 0.5, -0.5), xlabel=axis_label)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _data_address(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


@matplotlib.rc_context(_STYLE)
def left_out_figure(held_out: dict[str, Any], metric: str, metric_name: str) -> str | None:
    if held_out["ensemble"][metric] is None:
        return None
    figure, axes = _rows(list(held_out), f"{metric_name}: each left-out site (grey) and the event-weighted mean (blue)")
    for row, tested in enumerate(held_out.values()):
        axes.plot(
            list(tested["sites"].values()),
            [row] * len(tested["sites"]),
            "o",
            color=GREY,
            markersize=4,
            alpha=0.7,
        )
        axes.plot(tested[metric], row, "D", color=BLUE)
    return _data_address(figure)


@matplotlib.rc_context(_STYLE)
def ratio_figure(coefficients: list[dict[str, Any]], ratio_name: str) -> str | None:
    rows = [row for row in coefficients if row["low"] and row["high"] and row["term"] != "intercept"]
    if not rows:
        return None
    figure, axes = _rows([row["term"] for row in rows], f"{ratio_name} per unit, with its 95% interval")
    axes.axvline(1, color=GREY, linewidth=1)
    axes.hlines(range(len(rows)), [row["low"] for row in rows], [row["high"] for row in rows], color=BLUE)
    axes.plot([row["ratio"] for row in rows], range(len(rows)), "o", color=BLUE, markersize=4)
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.set_xlim(max(low, 0.01), min(high, 100))
    axes.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=FormatStrFormatter("%g"),
        minor_formatter=NullFormatter(),
    )
    return _data_address(figure)
