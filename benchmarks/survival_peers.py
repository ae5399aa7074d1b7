"""What the survival benchmarks share: studies, splits, and the pooled scikit-survival peer."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm, rankdata
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.svm import FastKernelSurvivalSVM, FastSurvivalSVM
from sksurv.util import Surv

from wardlink_common.study import Study, load_study
from wardlink_simulations.michigan import COLUMNS, Design, michigan_cohort

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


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
    """The Michigan paper's four learners at scikit-survival's defaults, and their rank-probit average."""
    learners = {
        "cox": CoxPHSurvivalAnalysis(ties="efron"),
        "svm": FastKernelSurvivalSVM(kernel="rbf", alpha=0.01, random_state=0)
        if kernel
        else FastSurvivalSVM(random_state=0),
        "boosting": GradientBoostingSurvivalAnalysis(random_state=0),
        "forest": RandomSurvivalForest(random_state=0, low_memory=True),
    }
    outcome = Surv.from_arrays(train.event == 1, train.time)
    scores = {name: learner.fit(train[COLUMNS], outcome).predict(test[COLUMNS]) for name, learner in learners.items()}
    probits = [norm.ppf((rankdata(score) - 0.5) / len(test)) for score in scores.values()]
    return scores | {"ensemble": np.mean(probits, axis=0)}
