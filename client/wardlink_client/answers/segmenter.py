"""Answers that train and test a segmentation network. They import torch and SimpleITK only when asked."""

import numpy as np

from wardlink_client.answers.registry import answers
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats
from wardlink_common.questions.segmenter import SegmenterDice, SegmenterUpdate
from wardlink_common.study.segmentation import Segmenter

Pairs = list[tuple[str, str]]
"""One patient's CTs, each with its mask."""


def _plan(site: Workspace) -> Segmenter:
    assert site.study.segmenter is not None  # the gate has checked
    return site.study.segmenter


def _patients(site: Workspace) -> tuple[list[Pairs], list[Pairs]]:
    """Those to train on, and those held out. Both are whole blocks, and the same ones throughout a study."""
    plan, cohort, blocks = _plan(site), site.cohort, np.unique(site.folds)
    held_out = blocks[-1] if plan.hold_out and len(blocks) > 1 else None
    groups: tuple[dict[str, Pairs], ...] = ({}, {})
    rows = zip(cohort.ids, cohort.texts[plan.image], cohort.texts[plan.mask], site.folds.tolist(), strict=True)
    for patient, image, mask, block in sorted(rows):
        groups[int(block == held_out)].setdefault(patient, []).append((image, mask))
    return list(groups[0].values()), list(groups[1].values())


@answers(SegmenterUpdate)
def segmenter_update(question: SegmenterUpdate, site: Workspace) -> Floats:
    from wardlink_client.segmentation.labelled import read_example
    from wardlink_client.segmentation.training import train_locally

    plan, weights = _plan(site), question.weights
    patients = site.cache.get(
        (site, "segmenter examples"),
        lambda: [[read_example(*pair, plan, weights.design.size) for pair in pairs] for pairs in _patients(site)[0]],
    )
    seed = int.from_bytes(site.randomness.key(f"segmenter round {question.number}"))
    trained = site.cache.get(
        (site, question.digest), lambda: train_locally(weights, patients, plan, question.number, seed)
    )
    return np.asarray(np.concatenate([[1.0], trained - weights.values]) * len(patients) / question.patients)


@answers(SegmenterDice)
def segmenter_dice(question: SegmenterDice, site: Workspace) -> Floats:
    from wardlink_client.segmentation.labelled import patient_dice

    answer, weights = np.zeros((2, 3)), question.weights.file_bytes()
    for row, patients in zip(answer, _patients(site), strict=True):
        if patients:
            row[:] = len(patients), *np.mean([patient_dice(pairs, _plan(site), weights) for pairs in patients], axis=0)
    return answer
