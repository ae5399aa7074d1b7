"""Answers that fit and tune models with parameters."""

import numpy as np

from wardlink_client.answers.registry import answers
from wardlink_client.patients import Patients
from wardlink_client.phantom import phantom_shares
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats
from wardlink_common.device_gradients import device_for, on_device, torch_gradient
from wardlink_common.losses import LOSSES
from wardlink_common.losses.binary import logistic_information
from wardlink_common.losses.cox import cox_information
from wardlink_common.questions.fitting import SECRET_TERM_SD, Gradient, Information, LossQuestion, ValidationLoss
from wardlink_common.questions.scores import SCORE_REACH

WIDE = 100
"""With more columns than this, the gradient also gets noise that is shaped like the patients."""


def class_weights(question: LossQuestion, patients: Patients, site: Workspace) -> Floats:
    """Each row's weight. Which rows under-sampling keeps is the site's secret, and fixed for a training set."""
    balance = question.balance
    if balance is None:
        return np.ones(len(patients))
    shares = np.where(patients.outcomes.event, balance.events, balance.others)
    if not balance.by_sampling:
        return shares
    dice = site.randomness.uniform(f"under-sampling {question.rows.digest}", len(patients), np.uint32)
    return np.asarray(dice < shares * 2**32, np.float64)


@answers(Gradient)
def gradient(question: Gradient, site: Workspace) -> Floats:
    patients, form, loss = site.patients(question.rows), question.form, LOSSES[question.loss]
    key = (patients, question.preprocessing.digest, form.digest)
    inputs = site.cache.get(key, lambda: form.inputs(patients.design(question.preprocessing)))
    weights = class_weights(question, patients, site)
    wide = question.preprocessing.width > WIDE
    phantom = phantom_shares(question, site, len(patients), SECRET_TERM_SD) if wide else 0

    def slopes(scores: Floats) -> Floats:
        return loss.slopes(patients.outcomes, scores) * weights + phantom

    if device_for(inputs) == "cuda":
        resident = site.cache.get((*key, "cuda"), lambda: on_device(inputs, "cuda"))
        return torch_gradient(form.forward, resident, question.weights, slopes)
    return form.gradient(inputs, question.weights, slopes)


@answers(Information)
def information(question: Information, site: Workspace) -> Floats:
    patients = site.patients(question.rows)
    design = np.column_stack([question.preprocessing.apply(patients.terms), np.ones(len(patients))])
    scores, outcomes = design @ question.coefficients, patients.outcomes
    value, slopes = (part(outcomes, scores[None]) for part in LOSSES[question.loss])
    if question.loss == "cox":
        matrix = cox_information(outcomes.time, outcomes.event, scores, design)
    else:
        matrix = logistic_information(scores, design)
    return np.concatenate([value, slopes[0] @ design, matrix.ravel()])


@answers(ValidationLoss)
def validation_loss(question: ValidationLoss, site: Workspace) -> Floats:
    total = np.zeros(len(question.candidates))
    for fold, patients in enumerate(site.held_out):
        if len(patients):
            scores = np.stack([patients.scores(folds[fold]) for folds in question.candidates])
            scores, outcomes = np.clip(scores, -2 * SCORE_REACH, 2 * SCORE_REACH), patients.outcomes
            if question.balance is None:
                total += LOSSES[question.loss].values(outcomes, scores)
                continue
            for event, weight in ((True, question.balance.events), (False, question.balance.others)):
                rows = np.flatnonzero(outcomes.event == event)
                total += weight * LOSSES[question.loss].values(outcomes.take(rows), scores[:, rows])
    return total
