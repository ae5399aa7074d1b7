"""Answers about the outcomes alone."""

import numpy as np

from wardlink_client.answers.registry import answers
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats
from wardlink_common.questions.cohort import EventCount, FollowUp, LifeTable, SiteEvents, time_grid


@answers(EventCount)
def event_count(question: EventCount, site: Workspace) -> Floats:
    event = site.patients(question.rows).outcomes.event
    return np.array([len(event), event.sum()], np.float64)


@answers(SiteEvents)
def site_events(question: SiteEvents, site: Workspace) -> Floats:
    return np.array([site.patients(question.rows).outcomes.event.sum()], np.float64)


@answers(FollowUp)
def follow_up(question: FollowUp, site: Workspace) -> Floats:
    outcomes = site.patients(question.rows).outcomes
    return np.array([outcomes.time[-1] >= outcomes.horizon], np.float64)


@answers(LifeTable)
def life_table(question: LifeTable, site: Workspace) -> Floats:
    outcomes, grid = site.patients(question.rows).outcomes, time_grid(site.study.outcome)
    counts = [np.histogram(outcomes.time[rows], grid)[0] for rows in (outcomes.event_by_horizon, outcomes.lost)]
    return np.array(counts, np.float64)
