"""Answers that explain the ensemble."""

from collections.abc import Sequence

import numpy as np

from wardlink_client.answers.registry import answers
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats, Integers
from wardlink_common.ensemble.model import ROWS_AT_ONCE, Ensemble
from wardlink_common.losses.ranking import concordance
from wardlink_common.models.scoring import Batch
from wardlink_common.questions.explanation import LARGEST_CHANGE, ImposedRisk, ScoreLinks, Shuffled

CELLS_AT_ONCE = 2_000_000
Change = tuple[Integers, Floats]
"""Some terms, and their new values: (rows, terms), or one value a term."""


def _scores_after(site: Workspace, ensemble: Ensemble, index: Integers, changes: Sequence[Change]) -> Floats:
    """(changes, rows) out-of-fold scores. Changes are stacked, since each call to the models is costly."""
    width, scores = site.cohort.terms.shape[1], np.empty((len(changes), len(index)))
    for fold in np.unique(site.folds[index]).tolist():
        inside = np.flatnonzero(site.folds[index] == fold)
        at_once = max(min(ROWS_AT_ONCE, CELLS_AT_ONCE // width) // len(inside), 1)
        for start in range(0, len(changes), at_once):
            batch = changes[start : start + at_once]
            copies = np.tile(site.cohort.terms[index[inside]], (len(batch), 1, 1))
            for copy, (columns, values) in zip(copies, batch, strict=True):
                copy[:, columns] = values[inside] if values.ndim == 2 else values
            found = ensemble.weights @ ensemble.fold_scores(fold, Batch(copies.reshape(-1, width)).scores)
            scores[start : start + at_once, inside] = found.reshape(len(batch), -1)
    return scores


@answers(ScoreLinks)
def score_links(question: ScoreLinks, site: Workspace) -> Floats:
    patients = site.patients(question.rows)
    scores = (question.ensemble.weights @ site.out_of_fold(question.ensemble))[patients.index]
    values = np.clip((patients.terms[:, question.columns] - question.centre) / question.reach, -1, 1)
    return np.asarray(np.clip(scores, -1, 1) @ np.nan_to_num(values))


@answers(Shuffled)
def shuffled(question: Shuffled, site: Workspace) -> Floats:
    patients, sums = site.patients(question.rows), np.zeros(question.layout().shape)
    if len(patients) < 2:
        return sums
    donors = patients.terms[
        np.argsort(site.randomness.uniform(f"shuffle {question.rows.digest}", len(patients), np.uint64))
    ]
    before = (question.ensemble.weights @ site.out_of_fold(question.ensemble))[patients.index]
    after = _scores_after(
        site, question.ensemble, patients.index, [(terms, donors[:, terms]) for terms in question.sets]
    )
    sums[1] = len(patients), *np.minimum(np.abs(after - before) / LARGEST_CHANGE, 1).sum(axis=1)
    time, event = patients.outcomes.time, patients.outcomes.event
    if not np.isnan(whole := concordance(time, event, before)):
        # With few non-events, one of them sways every event's pairs; the weight must not exceed their number.
        weight = min(event.sum(), len(event) - np.unique(time[event], return_counts=True)[1].max() + 1)
        sums[0] = weight * np.array([1, *(whole - concordance(time, event, scores) for scores in after)])
    return sums


@answers(ImposedRisk)
def imposed_risk(question: ImposedRisk, site: Workspace) -> Floats:
    patients = site.patients(question.rows)
    index = patients.index[site.randomness.uniform("dependence", len(patients), np.uint32) < question.share * 2.0**32]
    changes = [(setting.columns, setting.values) for setting in question.settings]
    scores = _scores_after(site, question.ensemble, index, changes)
    return np.append(len(index), question.curve.risk(scores.ravel()).reshape(scores.shape).sum(axis=1))
