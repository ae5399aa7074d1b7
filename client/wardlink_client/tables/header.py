"""Finding a table's header among the titles and notes that exports put above it."""

import re
from collections.abc import Collection, Sequence

from wardlink_common.headings import heading

HEAD_ROWS = 50
_VALUE = re.compile(r"[\d\s.,:/+-]*(e[+-]?\d+)?")


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[tuple[int, int], int]:
    """The merit and position of the row that holds most of the wanted names, and then the most words."""
    names = set(map(heading, wanted))
    best, position = (0, 0), 0
    for number, row in enumerate(rows):
        words = [cell for cell in row if not _VALUE.fullmatch(cell)]
        merit = (len(names.intersection(map(heading, words))), len(words))
        if merit > best and (merit[0] or 2 * sum(map(bool, rows[position])) <= len(words) + 1 or not best[1]):
            best, position = merit, number
    return best, position
