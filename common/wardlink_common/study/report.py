"""The study's [report] table."""

from collections.abc import Collection

from wardlink_common.study.section import Section, suggestion


class Report(Section):
    describe: bool = True
    """Table 1, missingness, site shift and Kaplan-Meier curves."""
    explain: bool = True
    """Importance and partial dependence."""
    adjust_for: tuple[str, ...] | None = None
    """The features of the adjusted model. By default, all the clinical ones."""
    interactions: tuple[tuple[str, str], ...] = ()
    groups: dict[str, tuple[str, ...]] = {}  # noqa: RUF012  (pydantic copies a default)
    """Features whose importance is also measured together, by the group's name."""
    pseudonyms: bool = False

    def check_features(self, features: Collection[str]) -> None:
        """Raises ValueError, as a validator does, if this table names something that is not a feature."""
        named = {
            "adjust_for": self.adjust_for or (),
            "interactions": [name for pair in self.interactions for name in pair],
            "groups": [name for members in self.groups.values() for name in members],
        }
        for key, names in named.items():
            for name in names:
                if name not in features:
                    raise ValueError(f"report.{key}: '{name}' is not a feature.{suggestion(name, list(features))}")
        pairs = {frozenset(pair) for pair in self.interactions}
        if len(pairs) < len(self.interactions) or any(len(pair) == 1 for pair in pairs):
            raise ValueError("report.interactions: each must pair two different features, and appear once")
