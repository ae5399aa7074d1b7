"""A blur of the number of events that no averaging removes.

A test's perturbed sums repeat that number dozens of times, each with noise of its own. Their mean, less the other
sites' own counts, would be the count of a site that withholds it. So all of them see the same blurred outcomes.
Training sites are not blurred: the sums of training itself repeat their counts.
"""

import numpy as np

from wardlink_client.phantom import phantom_shares
from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats
from wardlink_common.questions.cohort import SiteEvents
from wardlink_common.questions.testing import TrialQuestion


def event_blur(question: TrialQuestion, site: Workspace) -> Floats:
    """The secret fraction of an event that each row gains or loses. Their sum over all sites has an SD of one event."""
    index = site.patients(question.rows).index
    if not question.trial.of_new_patients:
        return np.zeros(len(index))
    count = SiteEvents(rows=question.rows.replace(subgroup=None))
    return phantom_shares(count, site, len(site.everyone), 1)[index]
