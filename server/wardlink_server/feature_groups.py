"""Does imaging add anything? The study's model is compared with ones fitted on clinical or image terms alone."""

from collections import Counter
from typing import Any

import numpy as np

from wardlink_common.ensemble.model import Ensemble
from wardlink_common.ensemble.training import Trained, train_ensemble
from wardlink_common.federation import Federation
from wardlink_common.imaging.terms import CLINICAL, in_groups
from wardlink_common.preprocessing.survey import Survey
from wardlink_common.questions.base import Rows
from wardlink_common.questions.testing import Contender, Trial
from wardlink_common.study.images import SCANNED
from wardlink_common.subgroups import IMAGED
from wardlink_server.evaluation.discrimination import compare_models

MOST_LISTED = 30


async def train_groups(federation: Federation, sites: tuple[str, ...], survey: Survey) -> dict[str, Ensemble]:
    """The clinical and the imaging ensemble, on the same folds as the study's own, beside which they should run."""
    images = federation.study.images
    if images is None or not images.compare or federation.study.learners.fit == "local":
        return {}
    groups = {"clinical": {CLINICAL}, "imaging": images.feature_groups().keys() - {SCANNED}}
    terms = {name: np.intersect1d(survey.usable, in_groups(survey.terms, group)) for name, group in groups.items()}
    if not all(map(len, terms.values())):
        return {}
    trained = await federation.gather(train_ensemble(federation, sites, survey, each) for each in terms.values())
    return {name: each.ensemble for name, each in zip(terms, trained, strict=True)}


async def compare_groups(
    federation: Federation, sites: tuple[str, ...], groups: dict[str, Ensemble], trained: Trained
) -> dict[str, Any]:
    """The `imaging` part of results.json."""
    images = federation.study.images
    if images is None:
        return {}
    external = federation.study.validation.external_sites(federation.sites)
    all_imaged = any(scan.required for scan in images.scans())
    imaged = None if all_imaged else IMAGED

    async def compare(tested: tuple[str, ...], subgroup: tuple[str, str] | None) -> dict[str, Any] | None:
        if not groups or not tested:
            return None
        both, clinical, imaging = (
            Trial.of(tested, Contender(ensemble=ensemble, out_of_fold=tested == sites))
            for ensemble in (trained.ensemble, groups["clinical"], groups["imaging"])
        )
        rows = Rows(sites=tested, subgroup=subgroup)
        gain, alone = await federation.gather(
            compare_models(federation, rows, model, clinical) for model in (both, imaging)
        )
        if gain is None or alone is None:
            return None
        models = {"clinical": gain.rival, "imaging": alone.model, "both": gain.model}
        return {name: estimate.row() for name, estimate in models.items()} | {"gain": gain.difference.tested_row()}

    # A question names one subgroup, so within a declared one the imaged cannot be told from the rest.
    declared = federation.study.validation.subgroups if all_imaged else {}
    subgroups = [(column, label) for column, split in declared.items() for label in split.labels]
    cross_validated, at_external, *within = await federation.gather(
        [compare(sites, imaged), compare(external, imaged), *(compare(sites, subgroup) for subgroup in subgroups)]
    )
    by_subgroup: dict[str, dict[str, Any]] = {column: {} for column in declared}
    for (column, label), found in zip(subgroups, within, strict=True):
        by_subgroup[column][label] = found
    return {
        "imaging": {
            "features": {group: len(names) for group, names in images.feature_groups().items() if group != SCANNED},
            **_screened(trained),
            "cross_validated": cross_validated,
            "external": at_external,
            "subgroups": by_subgroup,
        }
    }


def _screened(trained: Trained) -> dict[str, Any]:
    kept = [[term.name for term in fold.columns.terms if term.group != CLINICAL] for fold in trained.folds]
    folds_by_name = Counter(name for names in kept for name in names)
    return {"kept_by_fold": [len(names) for names in kept], "most_kept": dict(folds_by_name.most_common(MOST_LISTED))}
