"""Terms: the numeric columns that a study's features become, in one order for every party."""

from dataclasses import dataclass
from typing import Literal

from wardlink_common.study import Study


@dataclass(frozen=True)
class Term:
    name: str
    feature: str
    role: Literal["value", "level", "missing"]
    group: str = "clinical"


def study_terms(study: Study) -> tuple[Term, ...]:
    """Each feature gives its value, or a 0/1 term per level, and then a 0/1 term for 'missing'. Images come last."""
    terms = []
    for name, feature in study.features.items():
        if feature.levels is None:
            terms.append(Term(name, name, "value"))
        else:
            terms += [Term(f"{name}={level}", name, "level") for level in feature.levels]
        terms.append(Term(f"{name} missing", name, "missing"))
    for group, names in study.feature_groups().items():
        terms += [Term(name, name, "value", group) for name in names]
    return tuple(terms)
