"""Runs the study's methods of selection in turn, and sums up what the folds chose."""

from collections import Counter
from typing import Any

import numpy as np

from wardlink_common.learners.training import Training
from wardlink_common.selection.inflation import keep_independent
from wardlink_common.selection.lasso import keep_by_lasso
from wardlink_common.selection.ranking import keep_top_ranked
from wardlink_common.selection.tests import keep_significant


async def select_features(folds: list[Training]) -> list[Training]:
    federation = folds[0].federation
    settings = federation.study.learners.select
    if settings is None or not all(training.width for training in folds):
        return folds
    steps = []

    def counted(method: str, chosen: list[Training]) -> list[Training]:
        steps.append({"method": method, "features": float(np.mean([len(own.columns.by_feature()) for own in chosen]))})
        return chosen

    if settings.tests is not None:
        folds = counted("tests", await federation.gather(keep_significant(own, settings.tests) for own in folds))
    if settings.vif is not None:
        folds = counted("vif", await federation.gather(keep_independent(own, settings.vif) for own in folds))
    if settings.lasso:
        folds = counted("lasso", await keep_by_lasso(folds))
    if settings.forest is not None:
        folds = counted("forest", await keep_top_ranked(folds, settings.forest))
    return [training.note(steps=steps) for training in folds]


def describe_selection(folds: list[Training]) -> dict[str, Any]:
    """Figures per feature are medians over the folds, smallest first."""
    found = {key: folds[0].notes[key] for key in ("steps", "curve", "k") if key in folds[0].notes}
    found["kept"] = dict(Counter(name for training in folds for name in training.columns.by_feature()).most_common())
    for key in ("p_values", "vif", "ranks"):
        figures: dict[str, list[float]] = {}
        for training in folds:
            for name, figure in training.notes.get(key, {}).items():
                figures.setdefault(name, []).append(figure)
        if figures:
            medians = {name: float(np.median(own)) for name, own in figures.items()}
            found[key] = dict(sorted(medians.items(), key=lambda item: item[1]))
    return found
