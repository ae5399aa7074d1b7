"""Explains the trained ensemble, from sums over patients whom each fold's models never saw."""

from typing import Any

import numpy as np

from wardlink_common.adjusted.choice import adjusted_after_selection
from wardlink_common.ensemble.training import Trained
from wardlink_common.federation import Federation
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows
from wardlink_server.description.quantiles import find_quantiles
from wardlink_server.description.survival import risk_group_curves
from wardlink_server.explanation.dependence import LEVELS, partial_dependence
from wardlink_server.explanation.importance import (
    VERY_WIDE,
    feature_sets,
    permutation_importance,
    shortlist,
    subgroup_importance,
)
from wardlink_server.explanation.trees import tree_importance


async def explain_model(federation: Federation, survey: Survey, trained: Trained) -> dict[str, Any]:
    """The keys `explanation` and `risk_groups` of results.json, and `adjusted` where that had to wait for selection."""
    rows = Rows(sites=federation.study.training_sites(federation.sites))
    explanation, curves, adjusted = await federation.gather(
        [
            _explanation(federation, rows, survey, trained),
            risk_group_curves(federation, rows, trained),
            adjusted_after_selection(federation, rows, survey, trained.folds),
        ]
    )
    return explanation | curves | adjusted


async def _explanation(federation: Federation, rows: Rows, survey: Survey, trained: Trained) -> dict[str, Any]:
    ensemble = trained.ensemble
    if not federation.study.report.explain:
        return {}
    features, unmeasured = await shortlist(federation, rows, survey, ensemble)
    if not features:
        return {}
    numbers = {name: terms[0] for name, terms in features.items() if not survey.is_flag[terms[0]]}
    sets = {"features": features} | feature_sets(federation.study, survey)
    importance, grids = await federation.both(
        permutation_importance(federation, rows, ensemble, sets),
        find_quantiles(federation, rows, survey, np.array(list(numbers.values()), np.int64), LEVELS),
    )
    ranked = sorted(importance["features"], key=lambda name: -importance["features"][name]["score_change"])
    leading = {name: features[name] for name in ranked[: 2 if len(features) + unmeasured > VERY_WIDE else None]}
    subgroups, dependence = await federation.both(
        subgroup_importance(federation, rows, ensemble, leading),
        partial_dependence(federation, rows, survey, trained, leading, dict(zip(numbers, grids, strict=True))),
    )
    return {
        "explanation": {
            "permutation": importance | {"subgroups": subgroups, "features_left_out": unmeasured},
            "trees": tree_importance(ensemble, survey.terms),
            "partial_dependence": dependence,
        }
    }
