"""scikit-survival on pooled rows."""

import numpy as np
from scipy.stats import norm, rankdata
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.svm import FastKernelSurvivalSVM, FastSurvivalSVM
from sksurv.util import Surv


def four_learners(x, event, time, unseen, kernel=False, jobs=1) -> dict[str, np.ndarray]:
    """Scores from the Michigan paper's four learners at scikit-survival's defaults, and their rank-probit average."""
    learners = {
        "cox": CoxPHSurvivalAnalysis(ties="efron"),
        "svm": FastKernelSurvivalSVM(kernel="rbf", alpha=0.01, random_state=0)
        if kernel
        else FastSurvivalSVM(random_state=0),
        "boosting": GradientBoostingSurvivalAnalysis(random_state=0),
        "forest": RandomSurvivalForest(random_state=0, low_memory=True, n_jobs=jobs),
    }
    outcome = Surv.from_arrays(event, time)
    scores = {name: learner.fit(x, outcome).predict(unseen) for name, learner in learners.items()}
    probits = [norm.ppf((rankdata(score) - 0.5) / len(unseen)) for score in scores.values()]
    return scores | {"ensemble": np.mean(probits, axis=0)}


def ensemble(clock, folds):
    x, event, time, unseen = map(np.load("pooled.npz").get, ("x", "event", "time", "unseen"))
    with clock:
        for fold in range(folds):
            kept = np.arange(len(x)) % folds != fold
            four_learners(x[kept], event[kept], time[kept], x[~kept], jobs=-1)
        return four_learners(x, event, time, unseen, jobs=-1)["ensemble"]
