"""Cox's negative log partial likelihood, with Efron's rule for ties. Rows are in order of time.

With r = exp(s), R the sum of r over those at risk at a time, and D its sum over the d events then:

    loss = sum over times, and l = 0 .. d-1, of log(R - D l/d)  -  sum over events of s

A patient is at risk at their own time, so an event at time zero needs no special rule.
"""

import numpy as np

from wardlink_common.arrays import Flags, Floats
from wardlink_common.jit import kernel


def cox_loss(time: Floats, event: Flags, scores: Floats) -> tuple[Floats, Floats]:
    """Its value for each model, and `cox_slopes`."""
    shifted = _shifted(scores)
    remaining, slopes = _risk_sets(time, event, np.exp(shifted))
    return np.log(remaining).sum(axis=1) - shifted @ event, slopes


def cox_slopes(time: Floats, event: Flags, scores: Floats) -> Floats:
    """The derivative in a score is the patient's expected number of events less the observed one."""
    return _risk_sets(time, event, np.exp(_shifted(scores)))[1]


def _shifted(scores: Floats) -> Floats:
    """So that exp neither overflows nor reaches zero."""
    return np.asarray(np.maximum(scores - scores.max(axis=-1, keepdims=True, initial=-np.inf), -600))


@kernel
def _risk_sets(time: Floats, event: Flags, risks: Floats) -> tuple[Floats, Floats]:
    """R - D l/d for each model and event; and the slopes, which overwrite the r in `risks`."""
    models, patients = risks.shape
    remaining = np.empty((models, event.sum()))
    hazard, own_share = np.empty(patients), np.empty(patients)
    for model in range(models):
        risk, at_risk, end, done = risks[model], 0.0, patients, 0
        while end > 0:
            start, events, tied = end, 0, 0.0
            while start > 0 and time[start - 1] == time[end - 1]:
                start -= 1
                at_risk += risk[start]
                hazard[start] = 0.0
                events += int(event[start])
                tied += risk[start] * event[start]
            spared = 0.0
            for rank in range(events):
                left = remaining[model, done + rank] = at_risk - tied * rank / events
                hazard[start] += 1 / left
                spared += rank / events / left
            for row in range(start, end):
                own_share[row] = spared
            end, done = start, done + events
        cumulative = 0.0
        for row in range(patients):
            cumulative += hazard[row]
            risk[row] = risk[row] * (cumulative - own_share[row] * event[row]) - event[row]
    return remaining, risks


def cox_information(time: Floats, event: Flags, scores: Floats, design: Floats) -> Floats:
    """X' diag(expected events) X - M'M, where M has the risk-weighted mean of X for each event."""
    expected = cox_slopes(time, event, scores[None])[0] + event
    risk = np.exp(_shifted(scores))
    weighted = risk[:, None] * np.column_stack([np.ones(len(time)), design])
    times, first, group, ties = np.unique(time[event], True, True, True)
    at_risk = np.cumsum(weighted[::-1], axis=0)[::-1][np.searchsorted(time, times)]
    tied = np.zeros_like(at_risk)
    np.add.at(tied, group, weighted[event])
    share = (np.arange(len(group)) - first[group]) / ties[group]
    remaining = at_risk[group] - share[:, None] * tied[group]
    means = remaining[:, 1:] / remaining[:, :1]
    return np.asarray((design.T * expected) @ design - means.T @ means)
