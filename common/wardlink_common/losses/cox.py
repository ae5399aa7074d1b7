"""Cox's negative log partial likelihood, with Efron's rule for ties. Rows are in order of time.

With r = exp(s), R the sum of r over those at risk at a time, and D its sum over the d events then:

    loss = sum over times, and l = 0 .. d-1, of log(R - D l/d)  -  sum over events of s

A patient is at risk at their own time, so an event at time zero needs no special rule.
"""

import numpy as np

from wardlink_common.arrays import Flags, Floats
from wardlink_common.jit import kernel


@kernel
def cox_loss(time: Floats, event: Flags, scores: Floats) -> tuple[Floats, Floats]:
    """The derivative in a score is the patient's expected number of events less the observed one."""
    models, patients = scores.shape
    values = np.zeros(models)
    slopes = np.empty((models, patients))
    hazard, own_share = np.empty(patients), np.empty(patients)
    for model in range(models if patients else 0):
        top = scores[model].max()
        risk = slopes[model]
        at_risk, end = 0.0, patients
        while end > 0:
            start, events, tied = end, 0, 0.0
            while start > 0 and time[start - 1] == time[end - 1]:
                start -= 1
                score = max(scores[model, start] - top, -600.0)
                risk[start] = np.exp(score)
                at_risk += risk[start]
                hazard[start] = 0.0
                if event[start]:
                    events += 1
                    tied += risk[start]
                    values[model] -= score
            spared = 0.0
            for rank in range(events):
                remaining = at_risk - tied * rank / events
                values[model] += np.log(remaining)
                hazard[start] += 1 / remaining
                spared += rank / events / remaining
            for row in range(start, end):
                own_share[row] = spared
            end = start
        cumulative = 0.0
        for row in range(patients):
            cumulative += hazard[row]
            risk[row] = risk[row] * (cumulative - own_share[row] * event[row]) - event[row]
    return values, slopes


def cox_information(time: Floats, event: Flags, scores: Floats, design: Floats) -> Floats:
    """X' diag(expected events) X - M'M, where M has the risk-weighted mean of X for each event."""
    expected = cox_loss(time, event, scores[None])[1][0] + event
    risk = np.exp(np.maximum(scores - scores.max(), -600))
    weighted = risk[:, None] * np.column_stack([np.ones(len(time)), design])
    times, first, group, ties = np.unique(time[event], True, True, True)
    at_risk = np.cumsum(weighted[::-1], axis=0)[::-1][np.searchsorted(time, times)]
    tied = np.zeros_like(at_risk)
    np.add.at(tied, group, weighted[event])
    share = (np.arange(len(group)) - first[group]) / ties[group]
    remaining = at_risk[group] - share[:, None] * tied[group]
    means = remaining[:, 1:] / remaining[:, :1]
    return np.asarray((design.T * expected) @ design - means.T @ means)
