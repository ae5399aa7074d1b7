"""The report's kinds of figure: curves, estimates in rows, a heat map and a flow chart. Each returns SVG."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from wardlink_server.report.svg import BLUE, FAINT, GREY, INK, LETTER, ORANGE, PALETTE, Axis, Canvas, shortened

Values = Sequence[float | None]
_DASHES = ("none", "7 3", "2 2", "9 3 2 3")
LONGEST_LABEL = 44


@dataclass(frozen=True)
class Series:
    """A point with a missing value is left out. `low` and `high` are drawn as a band, or as whiskers on points."""

    name: str
    x: Values
    y: Values
    low: Values = ()
    high: Values = ()
    style: Literal["line", "points", "guide"] = "line"


def curves(
    series: Sequence[Series],
    x: Axis,
    y: Axis,
    size: tuple[int, int] = (270, 220),
    beneath: Mapping[str, Mapping[float, str]] | None = None,
    one_colour: bool = False,
) -> str:
    """Series differ in dashes too, for print in grey. `beneath` holds rows of text to set under the x axis."""
    width, height = size
    beneath = beneath or {}
    left, top = max(58, LETTER * min(max(map(len, beneath), default=0), 22) + 24), 8
    named = [one for one in series if one.name]
    across = max(1, int(width // (LETTER * max((len(one.name) for one in named), default=0) + 36)))
    legend_top = top + height + 52 + (17 * len(beneath) + 6 if beneath else 0)
    canvas = Canvas(left + width + 18, legend_top - 8 + 17 * -(-len(named) // across))
    for value, label in y.ticks():
        level = top + height * (1 - y.share(value))
        canvas.line([(left, level), (left + width, level)], FAINT)
        canvas.text(left - 6, level, label, "end")
    canvas.text(0, 0, y.label, "middle", transform=f"translate({left - 50} {top + height / 2}) rotate(-90)")
    canvas.horizontal_axis(x, left, width, top, top + height)

    plot = Canvas(width + 8, height + 8)

    def place(xs: Values, ys: Values) -> list[tuple[float, float]]:
        known = [(a, b) for a, b in zip(xs, ys, strict=False) if a is not None and b is not None]
        return [(4 + width * x.share(a), 4 + height * (1 - y.share(b))) for a, b in known]

    counts = {True: 0, False: 0}
    for one in series:
        guide = one.style == "guide"
        turn, counts[guide] = counts[guide], counts[guide] + (not one_colour)
        colour, dashes = (GREY, _DASHES[(turn + 1) % 4]) if guide else (PALETTE[turn % 8], _DASHES[turn % 4])
        lows, highs = place(one.x, one.low), place(one.x, one.high)
        if one.style == "points":
            for ends in zip(lows, highs, strict=False):
                plot.line(ends, colour)
            for a, b in place(one.x, one.y):
                plot.add("circle", cx=a, cy=b, r=3.5, fill=colour)
        else:
            plot.shape(lows + highs[::-1], colour, 0.14)
            plot.line(place(one.x, one.y), colour, 1 if guide else 2, dashes)
        if one.name:
            row, column = divmod(named.index(one), across)
            a, b = left + column * width / across, legend_top + 17 * row
            if one.style == "points":
                canvas.add("circle", cx=a + 11, cy=b, r=3.5, fill=colour)
            else:
                canvas.line([(a, b), (a + 22, b)], colour, 1 if guide else 2, dashes)
            canvas.text(a + 27, b, shortened(one.name, int(width / LETTER) - 2))
    canvas.window(left - 4, top - 4, plot)
    for row, (name, entries) in enumerate(beneath.items()):
        level = top + height + 50 + 17 * row
        canvas.text(left - 22, level, shortened(name, 22), "end", fill=GREY)
        for value, words in entries.items():
            canvas.text(left + width * x.share(value), level, words, "middle", fill=GREY)
    return canvas.svg()


@dataclass(frozen=True)
class Estimate:
    """One row of a forest plot. Without a value or an interval, only the texts are drawn."""

    label: str
    value: float | None = None
    low: float | None = None
    high: float | None = None
    text: str = ""
    style: Literal["point", "bar", "pooled", "range", "heading"] = "point"
    other: float | None = None
    """A value to compare with, drawn as a ring."""


def forest(
    rows: Sequence[Estimate], axis: Axis, guide: float | None = None, width: int = 300, letters: int = LONGEST_LABEL
) -> str:
    pitch = 21 if len(rows) <= 30 else 15
    left = LETTER * min(max(len(row.label) for row in rows), letters) + 22
    bottom = pitch * len(rows) + 6
    canvas = Canvas(left + width + 24 + 6.2 * max(len(row.text) for row in rows), bottom + 40)
    canvas.horizontal_axis(axis, left, width, 0, bottom)

    def at(value: float) -> float:
        return left + width * min(max(axis.share(value), 0), 1)

    if guide is not None:
        canvas.line([(at(guide), 0), (at(guide), bottom)], GREY, dashes="4 3")
    for number, row in enumerate(rows):
        y = pitch * (number + 0.5) + 2
        weight = "normal" if row.style in ("point", "bar") else "bold"
        canvas.text(left - 10, y, shortened(row.label, letters), "end", font_weight=weight)
        canvas.text(left + width + 14, y, row.text)
        if row.value is not None and row.style == "bar":
            start, end = sorted((at(0), at(row.value)))
            canvas.add("rect", x=start, y=y - 6, width=end - start, height=12, fill=BLUE, fill_opacity=0.75)
        if row.low is not None and row.high is not None:
            low, high = at(row.low), at(row.high)
            if row.style == "pooled" and row.value is not None:
                canvas.shape([(low, y), (at(row.value), y - 7), (high, y), (at(row.value), y + 7)], INK)
            elif row.style == "range":
                canvas.line([(low, y), (high, y)], ORANGE, 7)
            else:
                canvas.line([(low, y), (high, y)], INK if row.style == "bar" else BLUE, 1.4)
            for beyond, x, back in ((row.low < axis.low, low, 6), (row.high > axis.high, high, -6)):
                if beyond:
                    canvas.line([(x + back, y - 4), (x, y), (x + back, y + 4)], INK)
        if row.other is not None:
            canvas.add("circle", cx=at(row.other), cy=y, r=4.5, fill="#fff", stroke=ORANGE, stroke_width=2)
        if row.value is not None and (row.style == "point" or (row.style == "pooled" and row.low is None)):
            canvas.add("circle", cx=at(row.value), cy=y, r=3.8, fill=BLUE if row.style == "point" else INK)
    return canvas.svg()


def heat_map(
    rows: Sequence[str],
    columns: Sequence[str],
    values: Sequence[Values],
    strength: Callable[[float], float],
    words: Callable[[float], str],
) -> str:
    """`strength` runs from -1 (orange) through 0 (white) to 1 (blue). A missing value is a dot."""
    longest = LETTER * min(max(map(len, columns)), 24)
    cell = 40 if len(columns) <= 20 else max(800 // len(columns), 12)
    angle = 0 if len(columns) * (longest + 8) <= 900 else 45 if cell >= 20 else 90
    cell, pitch = cell if angle else max(cell, round(longest) + 8), 22 if len(rows) <= 30 else 16
    left, top = (
        LETTER * min(max(map(len, rows)), LONGEST_LABEL) + 14,
        {0: 22, 45: 0.72 * longest + 16, 90: longest + 12}[angle],
    )
    canvas = Canvas(left + cell * len(columns) + (top if angle == 45 else 4), top + pitch * len(rows) + 2)
    for number, name in enumerate(columns):
        turn = f"translate({left + cell * (number + 0.5):.1f} {top - 10:.1f}) rotate({-angle})"
        canvas.text(0, 0, shortened(name, 24), "start" if angle else "middle", transform=turn)
    for row, (name, line) in enumerate(zip(rows, values, strict=True)):
        y = top + pitch * row
        canvas.text(left - 8, y + pitch / 2, shortened(name, LONGEST_LABEL), "end")
        for column, value in enumerate(line):
            x = left + cell * column
            depth = 0 if value is None else min(max(strength(value), -1), 1)
            if depth:
                colour, opacity = BLUE if depth > 0 else ORANGE, abs(depth) * (0.6 if depth > 0 else 0.9)
                canvas.add("rect", x=x, y=y, width=cell - 1, height=pitch - 1, fill=colour, fill_opacity=opacity)
            if value is None or cell >= 40:
                canvas.text(x + cell / 2, y + pitch / 2, "·" if value is None else words(value), "middle")
    return canvas.svg()


def flow_chart(stages: Sequence[tuple[str, Sequence[str]]]) -> str:
    """Each stage's box, and the reasons for which patients leave before the next."""
    boxes, y = Canvas(720, 0), 2.0

    def box(x: float, top: float, width: float, lines: Sequence[str], fill: str) -> float:
        height = 17 * len(lines) + 14
        boxes.add("rect", x=x, y=top, width=width, height=height, rx=4, fill=fill, stroke=GREY)
        for number, line in enumerate(lines):
            boxes.text(x + 10, top + 15.5 + 17 * number, line)
        return height

    for number, (title, reasons) in enumerate(stages):
        y += box(2, y, 300, textwrap.wrap(title, 46), "#f1f6fa")
        gap = 24.0
        if reasons:
            gap += box(200, y + 12, 500, [line for reason in reasons for line in textwrap.wrap(reason, 78)], "#fff")
            boxes.line([(152, y + gap / 2), (200, y + gap / 2)], GREY)
        if number < len(stages) - 1:
            boxes.line([(152, y), (152, y + gap)], GREY)
            boxes.shape([(148, y + gap - 7), (156, y + gap - 7), (152, y + gap)], GREY)
            y += gap
    boxes.height = y + 2
    return boxes.svg()
