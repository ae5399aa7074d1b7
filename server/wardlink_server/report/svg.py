"""Marks and axes in SVG. A report has dozens of simple figures, which a plotting library takes seconds to draw."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape

INK, GREY, FAINT = "#1c2128", "#6e7781", "#e3e7eb"
# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, INK, GREY)
LETTER = 6.8
"""About the width of one letter, in pixels."""
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def shortened(label: str, letters: int) -> str:
    """Cut in the middle, since the names of image features differ at both ends."""
    return label if len(label) <= letters else f"{label[: letters // 2]}…{label[-((letters - 1) // 2) :]}"


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    log: bool = False
    percent: bool = False
    marks: tuple[float, ...] = ()
    """Where the ticks go, if not at round numbers."""

    @classmethod
    def around(cls, label: str, values: Iterable[float | None], log: bool = False, percent: bool = False) -> "Axis":
        """With a margin, except below a lowest value of zero."""
        known = [math.log(value) if log else value for value in values if value is not None and (value > 0 or not log)]
        low, high = min(known, default=0), max(known, default=1)
        margin = 0.05 * (high - low) or 0.05
        if log:
            return cls(label, math.exp(low - margin), math.exp(high + margin), log)
        return cls(label, low and low - margin, high + margin, percent=percent)

    def share(self, value: float) -> float:
        """0 at the low end and 1 at the high end."""
        if self.log:
            return math.log(max(value, 1e-300) / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def ticks(self) -> Iterator[tuple[float, str]]:
        if self.marks:
            values = list(self.marks)
        elif self.log and self.high / self.low > 6:
            decades = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            values = [digit * 10.0**power for power in decades for digit in (1, 2, 5)]
            values = values[:: 1 if self.high / self.low < 500 else 3 * (len(decades) // 8 + 1)]
        else:
            power = 10 ** math.floor(math.log10((self.high - self.low) / 6))
            step = next(power * digit for digit in (1, 2, 5, 10, 20) if (self.high - self.low) / (power * digit) <= 6)
            values = [step * count for count in range(math.floor(self.low / step), math.ceil(self.high / step) + 1)]
        for value in values:
            if -1e-9 <= self.share(value) <= 1 + 1e-9:
                yield value, f"{100 * value:g}%" if self.percent else f"{value:g}"


class Canvas:
    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self._marks: list[str] = []

    def add(self, tag: str, content: str = "", **attributes: float | str) -> None:
        pairs = "".join(
            f' {name.replace("_", "-")}="{value if isinstance(value, str) else round(value, 2)}"'
            for name, value in attributes.items()
        )
        self._marks.append(f"<{tag}{pairs}>{content}</{tag}>" if content else f"<{tag}{pairs}/>")

    def text(self, x: float, y: float, words: str, anchor: str = "start", **attributes: float | str) -> None:
        """`y` is the middle of the letters."""
        self.add("text", escape(_NOT_XML.sub(" ", words)), x=x, y=y + 4, text_anchor=anchor, **attributes)

    def line(self, points: Iterable[tuple[float, float]], colour: str, width: float = 1, dashes: str = "none") -> None:
        self.add(
            "polyline", points=_path(points), fill="none", stroke=colour, stroke_width=width, stroke_dasharray=dashes
        )

    def shape(self, points: Iterable[tuple[float, float]], colour: str, opacity: float = 1) -> None:
        self.add("polygon", points=_path(points), fill=colour, fill_opacity=opacity)

    def window(self, x: float, y: float, inner: "Canvas") -> None:
        """Whatever the inner canvas draws beyond its edges is cut off."""
        self.add("svg", "".join(inner._marks), x=x, y=y, width=inner.width, height=inner.height)

    def horizontal_axis(self, axis: Axis, left: float, width: float, top: float, bottom: float) -> None:
        for value, label in axis.ticks():
            x = left + width * axis.share(value)
            self.line([(x, top), (x, bottom)], FAINT)
            self.text(x, bottom + 11, label, "middle")
        self.line([(left, bottom), (left + width, bottom)], GREY)
        self.text(left + width / 2, bottom + 29, shortened(axis.label, int(width / LETTER) + 8), "middle")

    def svg(self) -> str:
        width, height = round(self.width), round(self.height)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
            f'font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{INK}">'
            f'<rect width="100%" height="100%" fill="#fff"/>{"".join(self._marks)}</svg>'
        )


def _path(points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
