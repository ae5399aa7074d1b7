"""What the survival benchmarks share: studies, splits, and the pooled scikit-survival peer."""

import numpy as np
import pandas as pd
from peers.scikit_survival import four_learners
from sksurv.metrics import concordance_index_censored

from wardlink_common.study import Study, load_study
from wardlink_simulations.michigan import COLUMNS, Design, michigan_cohort


def without_cross_site(study: Study, use: list[str] | None = None) -> Study:
    changes = {"learners": {"use": use}, "validation": {"cross_site": False}}
    return load_study(study.model_dump(exclude_none=True, by_alias=True) | changes)


def michigan_split(design: Design, seed: int, tested: int) -> tuple[Study, pd.DataFrame, pd.DataFrame]:
    """1,840 training patients over five sites, at 60% censoring, and new patients to test on."""
    cohort = michigan_cohort(design, seed, patients=1840 + tested)
    table = cohort.table.assign(site=cohort.table.id % 5)
    return cohort.study, table[:1840], table[1840:]


def harrell(event: pd.Series, time: pd.Series, score: np.ndarray) -> float:
    return concordance_index_censored(event == 1, time, score)[0]


def peer_scores(train: pd.DataFrame, test: pd.DataFrame, kernel: bool) -> dict[str, np.ndarray]:
    return four_learners(train[COLUMNS], train.event == 1, train.time, test[COLUMNS], kernel)
