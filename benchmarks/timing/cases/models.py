"""Using a fitted model and its results."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import wardlink
from timing.cohorts import Cohort, accuracy
from timing.trials import Case, Feature, Trial, call, command, peer

TRAINED_ON = Cohort("binary", 1500, 23, 3)
PREDICT = "predict model.wardlink test.csv --out out/risks.csv"


def fit(cohort: Cohort, folder: Path, **sections: Any) -> None:
    cohort.write(folder, **sections)
    wardlink.simulate(folder / "study.toml", folder / "train.csv", site_column="site", out=folder)


def scores(folder: Path) -> Any:
    return pd.read_csv(folder / "out" / "risks.csv").score


def scoring(patients: int, trials: list[Trial]) -> Case:
    return Case(
        f"{patients:,} x {TRAINED_ON.features}",
        partial(fit, replace(TRAINED_ON, tested=patients)),
        trials,
        accuracy if patients >= 1000 else lambda folder, result: "",
    )


def reporting(cohort: Cohort) -> Case:
    quick = {"learners": {"use": ["cox", "svm"]}, "validation": {"cross_site": True}}
    trials = [call("report"), command("report results.json --out out/report.html")]
    return Case(str(cohort), partial(fit, cohort, **quick), trials)


PREDICTING = [call("prediction", False), command(PREDICT, scores), peer("XGBoost", "xgboost_scoring:score", False)]
EXPLAINING = [
    call("prediction", True),
    command(f"{PREDICT} --explain", scores),
    peer("XGBoost", "xgboost_scoring:score", True),
]
PICKING = [call("lime"), command("explain model.wardlink test.csv --out out/why.csv")]

FEATURES = {
    "prediction": Feature(
        "each side loads its model, reads a CSV file and scores it; our command also writes one. Ours checks the "
        "table and is the default ensemble, with five folds a learner. XGBoost's is one model of 300 trees.",
        {"small": scoring(1, PREDICTING), "large": scoring(150_000, PREDICTING)},
    ),
    "explanations": Feature(
        "the same, with Shapley values: ours by scoring mixtures of patients, XGBoost's from its trees.",
        {"small": scoring(1, EXPLAINING), "large": scoring(1200, EXPLAINING)},
    ),
    "lime": Feature(
        "LIME for up to 200 patients, and a pick of five.",
        {"small": scoring(25, PICKING), "large": scoring(900, PICKING)},
    ),
    "report": Feature(
        "drawing the page of a survival study with cross-site tests from its results.",
        {"small": reporting(Cohort("survival", 600, 9, 3)), "large": reporting(Cohort("survival", 4000, 60, 9))},
    ),
}
