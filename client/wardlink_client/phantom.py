"""Noise that is shaped like the site's own patients.

Noise of its own for each column averages away when hundreds of columns repeat one another, as radiomic features do.
A secret mixture of the site's rows has their correlations, so it blurs any summary of them as much as it blurs one.
"""

import numpy as np

from wardlink_client.workspace import Workspace
from wardlink_common.arrays import Floats
from wardlink_common.questions.base import Question

_RESOLUTION = 100


def phantom_shares(question: Question, site: Workspace, rows: int, sd: float) -> Floats:
    """Each row's share of the mixture. Over all sites, it adds noise of `sd` to the sum of a standardised column."""
    draws = site.randomness.noise(f"phantom {question.measures()}", rows, _RESOLUTION**2) / _RESOLUTION
    return np.asarray(draws * sd * site.study.rows_per_patient / np.sqrt(max(rows, 1) * len(question.rows.sites)))
