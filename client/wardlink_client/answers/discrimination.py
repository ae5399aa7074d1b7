"""Answers about how well models order the site's patients."""

import numpy as np

from wardlink_client.answers.registry import answers
from wardlink_client.event_blur import event_blur
from wardlink_client.partition import in_band
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Flags, Floats, Integers
from wardlink_common.metrics.pairs import Pairs, by_patient, count_case_pairs, count_pairs, standard_error
from wardlink_common.questions.testing import Discrimination, PooledDiscrimination, outcome_windows


def _scores(question: Discrimination, site: Workspace) -> Floats:
    """(models, rows); NaN where a comparator is missing."""
    index, scores = site.patients(question.rows).index, site.tested_scores(question.trial)
    if question.rival is not None:
        scores = np.stack([site.tested_scores(question.rival)[-1], scores[-1]])
    elif question.comparator is not None:
        scores = np.stack([site.cohort.numbers[question.comparator], scores[-1]])
    return scores[:, index]


def _window_rows(site: Workspace, index: Integers, label: str) -> Flags:
    """The events within a window of time, and everyone who is event-free at the horizon."""
    outcomes, declared = site.cohort.outcomes.take(index), site.study.validation.time_to_outcome
    times = site.cohort.numbers[declared.column][index] if declared else outcomes.time
    windows = outcome_windows(site.study)
    assert windows is not None  # the gate has checked the label
    return np.where(outcomes.event_by_horizon, in_band(times, windows, label), ~outcomes.lost)


@answers(Discrimination)
def discrimination(question: Discrimination, site: Workspace) -> Floats:
    """All zero if a comparator has gaps: beside the whole site's result, this one would tell of those few patients."""
    patients, scores = site.patients(question.rows), _scores(question, site)
    outcomes = patients.outcomes
    if np.isnan(scores).any() or not (pairs := count_pairs(outcomes.time, outcomes.event, scores)):
        return np.zeros(question.layout().shape)
    influence = pairs.influence
    errors = [standard_error(values, patients.patient) for values in (influence, influence[-1] - influence)]
    return np.concatenate([[outcomes.event.sum()], pairs.concordance, *errors])


@answers(PooledDiscrimination)
def pooled_discrimination(question: PooledDiscrimination, site: Workspace) -> Floats:
    patients, scores = site.patients(question.rows), _scores(question, site)
    outcomes, kept = patients.outcomes, ~np.isnan(scores).any(axis=0)
    if question.window is None:
        pairs = count_pairs(outcomes.time[kept], outcomes.event[kept], scores[:, kept])
    else:
        kept &= _window_rows(site, patients.index, question.window)
        pairs = count_case_pairs(outcomes.event_by_horizon[kept], scores[:, kept])
    if not pairs:
        return np.zeros(question.layout().shape)
    return _pair_sums(pairs, patients.patient[kept], event_blur(question, site)[kept].sum())


def _pair_sums(pairs: Pairs, patient: Integers, blur: float) -> Floats:
    """With a = a patient's share of the weight and b = a x (2 x their concordance - 1), both about 1 at most:

    the weight and the sum of a^2; then per model the weight x (2C - 1), and the sums of ab, b^2 and (b - last b)^2.
    """
    # With few non-events, one of them sways every event's pairs; the weight must not exceed their number.
    weight = min(pairs.event.sum(), (~pairs.event).sum() + 1) + blur
    share = weight * by_patient(pairs.share, patient)
    excess = weight * by_patient(2 * pairs.concordant - pairs.share, patient)
    squares = [(values**2).sum(axis=1) for values in (excess, excess - excess[-1])]
    return np.concatenate([[weight, share @ share], weight * (2 * pairs.concordance - 1), excess @ share, *squares])
