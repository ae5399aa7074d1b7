"""From blocks to one HTML file that runs no script and fetches nothing."""

import base64
import re
from collections.abc import Sequence

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from wardlink_common.spreadsheets import csv_bytes
from wardlink_server.report.blocks import Block, Section, Table

FOLDED_BEYOND = 45
MOST_ROWS_SHOWN = 250


def _address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _csv_address(table: Table) -> str:
    width = len(table.header)
    rows = [[*row, *[""] * (width - len(row))] for row in (table.header, *table.rows)]
    # By position, since two columns may share a heading. The mark makes Excel read the file as UTF-8.
    lines = csv_bytes(pd.DataFrame(rows)).partition(b"\n")[2]
    return _address(b"\xef\xbb\xbf" + lines, "text/csv")


def slug(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower()).strip("-")[:60]


def render_page(title: str, sections: Sequence[Section], footer: str, opening: Sequence[Block] = ()) -> str:
    """`opening` stands between the title and the list of sections."""
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "slug": slug,
        "csv_address": _csv_address,
        "svg_address": lambda svg: _address(svg.encode(), "image/svg+xml"),
    }
    return environment.get_template("page.html").render(
        title=title,
        opening=opening,
        sections=[section for section in sections if section.blocks],
        footer=footer,
        folded_beyond=FOLDED_BEYOND,
        most_rows=MOST_ROWS_SHOWN,
    )
