"""Permutation importance: how far out-of-fold C falls when a feature is shuffled among each site's patients."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import ndtri

from wardlink_common.ensemble.model import Ensemble
from wardlink_common.federation import Federation
from wardlink_common.preprocessing.sources import terms_by_feature, used_features
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows
from wardlink_common.questions.explanation import LARGEST_CHANGE, ScoreLinks, Shuffled
from wardlink_common.study import Study
from wardlink_common.study.images import SCANNED
from wardlink_common.subgroups import declared_subgroups

MOST_FEATURES = 50
VERY_WIDE = 300
"""Beyond this many features in use, each scoring costs so much that fewer are explained."""
MOST_IF_VERY_WIDE = 12
MOST_SETS = 25
MOST_IN_SUBGROUPS = 8
FEWEST_EVENTS = 20
"""With fewer, the noise in a fall of C is 0.05 or more."""

Sets = Mapping[str, list[int]]
"""By name, the terms that are shuffled together."""


async def shortlist(federation: Federation, rows: Rows, survey: Survey, ensemble: Ensemble) -> tuple[Sets, int]:
    """The features that the ensemble uses; of too many, those that go most with its score, and how many are left."""
    features = used_features(ensemble, survey.terms)
    if len(features) <= MOST_FEATURES:
        return features, 0
    columns = np.intersect1d(np.concatenate(list(features.values())), survey.usable)
    reach = np.where(survey.is_flag, 1, 2 * survey.scale)[columns]
    question = ScoreLinks(rows=rows, ensemble=ensemble, columns=columns, centre=survey.centre[columns], reach=reach)
    links = np.zeros(len(survey.terms))
    links[columns] = np.abs(await federation.total(question))
    most = MOST_IF_VERY_WIDE if len(features) > VERY_WIDE else MOST_FEATURES
    best = sorted(features, key=lambda name: -links[features[name]].max())[:most]
    return {name: features[name] for name in best}, len(features) - most


def feature_sets(study: Study, survey: Survey) -> dict[str, Sets]:
    """Features that belong together: a time series' summaries, each source of features, and the declared groups."""
    terms = terms_by_feature(survey.terms)
    variables: dict[str, list[int]] = {}
    for name, (variable, _) in study.summaries().items():
        variables.setdefault(variable, []).extend(terms.get(name, ()))
    sources: dict[str, list[int]] = {}
    for index, term in enumerate(survey.terms):
        sources.setdefault(term.group, []).append(index)
    sources.pop(SCANNED, None)  # whether a patient has an image enters no model
    groups = sources if len(sources) > 1 else {}
    groups |= {
        group: [index for name in names for index in terms[name]] for group, names in study.report.groups.items()
    }
    usable = set(survey.usable.tolist())
    return {
        kind: dict(islice(((name, own) for name, own in sets.items() if usable.intersection(own)), MOST_SETS))
        for kind, sets in {"variables": variables, "groups": groups}.items()
    }


async def permutation_importance(
    federation: Federation, rows: Rows, ensemble: Ensemble, kinds: Mapping[str, Sets]
) -> dict[str, Any]:
    """Per kind and name. `noise` is the fall that the perturbation alone stays within, 19 times in 20."""
    names = [(kind, name) for kind, sets in kinds.items() for name in sets]
    question = Shuffled(rows=rows, ensemble=ensemble, sets=tuple(np.array(kinds[kind][name]) for kind, name in names))
    (events, *falls), (patients, *changes) = (await federation.total(question)).tolist()
    rows_each = federation.study.rows_per_patient
    events = events if events >= FEWEST_EVENTS * rows_each else np.nan
    found: dict[str, Any] = {kind: {} for kind in kinds}
    if patients >= max(federation.policy.min_patients, 2):
        for (kind, name), fall, change in zip(names, falls, changes, strict=True):
            change = LARGEST_CHANGE * max(change, 0) / patients
            found[kind][name] = {"fall": round(fall / events, 4), "score_change": round(change, 4)}
    # Two digits, since it would give back the number of events.
    return found | {"noise": float(f"{ndtri(0.975) * rows_each / events:.2g}")}


async def subgroup_importance(
    federation: Federation, rows: Rows, ensemble: Ensemble, features: Sets
) -> dict[str, dict[str, Any]]:
    """Of the first few features, shuffled within each declared subgroup."""
    kinds = {"features": dict(islice(features.items(), MOST_IN_SUBGROUPS))}
    declared = declared_subgroups(federation.study) if features else {}
    subgroups = [(column, label) for column, groups in declared.items() for label in groups.labels]
    results = await federation.gather(
        permutation_importance(federation, rows.replace(subgroup=subgroup), ensemble, kinds) for subgroup in subgroups
    )
    found: dict[str, dict[str, Any]] = {column: {} for column in declared}
    for (column, label), result in zip(subgroups, results, strict=True):
        found[column][label] = result
    return found
