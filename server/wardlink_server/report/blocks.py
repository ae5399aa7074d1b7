"""What a page is made of. Blocks hold plain text, which `document.render_page` escapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Text:
    text: str
    tone: Literal["plain", "lead", "quiet", "warning"] = "plain"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Items:
    items: Sequence[str]


@dataclass(frozen=True)
class Beside:
    """A link to a file in the page's own folder."""

    text: str
    file: str


@dataclass(frozen=True)
class Table:
    """A cell that starts with two spaces is indented. A row shorter than the header ends in one wide cell."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: Sequence[int] = (0,)
    folded: bool | None = None
    """Shown on a click, and always in print. By default, a long table is."""


@dataclass(frozen=True)
class Figure:
    caption: str
    svg: str
    note: str = ""


@dataclass(frozen=True)
class Answer:
    question: str
    figure: str
    label: str
    verdict: str


@dataclass(frozen=True)
class Row:
    """Figures or answers side by side, as far as the page's width allows."""

    parts: Sequence[Figure | Answer]


Block = Text | Heading | Items | Beside | Table | Figure | Row


@dataclass(frozen=True)
class Section:
    """A section without blocks is left out of the page."""

    title: str
    blocks: Sequence[Block]
