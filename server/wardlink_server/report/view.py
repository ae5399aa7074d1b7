"""results.json, as the report's sections read it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from wardlink_server.report.wording import MEASURES, TESTS, Json

Value = TypeVar("Value")


@dataclass(frozen=True)
class View:
    results: Json
    pseudonyms: bool = False
    """The study may ask for them too."""

    def get(self, *path: str) -> Any:
        """None if anything along the path is absent."""
        found: Any = self.results
        for key in path:
            found = found.get(key) if found else None
        return found

    @property
    def outcome(self) -> Json:
        return dict(self.results["study"]["outcome"])

    @property
    def binary(self) -> bool:
        return bool(self.outcome["kind"] == "binary")

    @property
    def primary(self) -> str:
        return "auc" if self.binary else "c_index"

    @property
    def primary_name(self) -> str:
        return MEASURES[self.primary]

    @property
    def target(self) -> str:
        """What is predicted, such as "'died' within 28 days"."""
        outcome = self.outcome
        return f"'{outcome['event']}'" + (f" within {outcome['horizon']:g} {self.unit}" if "horizon" in outcome else "")

    @property
    def unit(self) -> str:
        return str(self.outcome.get("unit", "days"))

    @property
    def tests(self) -> list[str]:
        """Those that were run."""
        return [test for test in TESTS if self.get("evaluation", test)]

    def overall(self, test: str, measure: str, model: str = "ensemble") -> Json | None:
        value = self.get(test, model, measure)
        low, high = self.get(test, model, "intervals", measure) or (None, None)
        return None if value is None else {"value": value, "low": low, "high": high}

    @property
    def _hides_names(self) -> bool:
        return self.pseudonyms or bool(self.get("study", "report", "pseudonyms"))

    @cached_property
    def names(self) -> dict[str, str]:
        """Each site's name on the page, largest site first. Alphabetical order would give pseudonyms away."""
        sites = sorted(self.results["sites"], key=lambda site: -self.results["sites"][site]["patients"])
        return {site: f"Site {place}" if self._hides_names else site for place, site in enumerate(sites, 1)}

    def by_site(self, values: Mapping[str, Value] | None) -> Iterator[tuple[str, Value]]:
        return ((name, values[site]) for site, name in self.names.items() if values and site in values)

    def masked(self, sentence: str) -> str:
        """With pseudonyms for the sites that it names. A name that is a number counts only between quotes."""
        if not self._hides_names:
            return sentence
        patterns = (f"(?<='){site}(?=')" if site.isdigit() else re.escape(site) for site in self.names)
        longest_first = "|".join(sorted(patterns, key=len, reverse=True))
        return re.sub(rf"(?<!\w)(?:{longest_first})(?!\w)", lambda found: self.names[found[0]], sentence)

    @property
    def fewest(self) -> int:
        return int(self.results["min_patients"])

    def count(self, count: int | None) -> str:
        return f"<{self.fewest}" if count is None or 0 < count < self.fewest else f"{count:,}"
