"""What reading a site's tables changed, left out or could not accept."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import SupportsInt

from wardlink_common.errors import DataError

PROBLEMS_SHOWN = 10


class DataProblemsError(DataError):
    def __init__(self, problems: Sequence[str]) -> None:
        more = [f"And {len(problems) - PROBLEMS_SHOWN} more problems."] if len(problems) > PROBLEMS_SHOWN else []
        super().__init__("\n".join([*problems[:PROBLEMS_SHOWN], *more]))
        self.problems = tuple(problems)


class Notes:
    def __init__(self) -> None:
        self._counts: dict[tuple[str, str], tuple[int, str]] = {}
        self._problems: dict[str, None] = {}

    def count(self, description: str, number: SupportsInt, source: str = "", place: str = "") -> None:
        """The description leaves the site, so it holds only fixed text and words of the study.

        A later count from the same source replaces the earlier one, so reading twice counts once.
        """
        self._counts[description, source] = (int(number), place)

    @property
    def tallies(self) -> Counter[str]:
        tallies: Counter[str] = Counter()
        for (description, _), (number, _) in self._counts.items():
            tallies[description] += number
        return +tallies

    @property
    def details(self) -> tuple[str, ...]:
        """With rows and values, for the site's own staff."""
        return tuple(
            f"{description} ({number})" + (f". {place}" if place else "")
            for (description, _), (number, place) in self._counts.items()
            if number
        )

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Carry on past a problem, so that staff see them all at once."""
        try:
            yield
        except DataError as error:
            self._problems[str(error)] = None

    @property
    def has_problems(self) -> bool:
        return bool(self._problems)

    def raise_problems(self) -> None:
        if self._problems:
            raise DataProblemsError(list(self._problems))
