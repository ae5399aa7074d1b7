"""Fitting models."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from public_data import PUBLIC_DATA

import wardlink
from timing.cohorts import Cohort, accuracy
from timing.trials import FLOWER, Case, Feature, Trial, call, command, peer

SIMULATE = "simulate study.toml train.csv --site-column site --out out"
STOCK_ROUNDS = 6
FOLDS = 5


def scores(folder: Path) -> Any:
    return wardlink.load_model(folder / "out" / "model.wardlink").predict(folder / "test.csv").score


STUDY, TRAINING = call("study"), call("training", variant="training alone")
EVERY_WAY = [STUDY, command(SIMULATE, scores), command(f"{SIMULATE} --transport flower", scores, FLOWER)]


def sizes(small: Cohort, large: Cohort | None, trials: list[Trial], **learners: Any) -> dict[str, Case]:
    return {
        size: Case(str(cohort), partial(cohort.write, learners=learners), trials, accuracy)
        for size, cohort in {"small": small, "large": large}.items()
        if cohort
    }


def write_eicu(folder: Path) -> None:
    source = PUBLIC_DATA / "studies" / "eicu"
    shutil.copyfile(source / "study.toml", folder / "study.toml")
    tables = [pd.read_csv(path).assign(site=path.stem) for path in sorted(source.glob("*.csv"))]
    pd.concat(tables).to_csv(folder / "train.csv", index=False)


def scaling(**larger: int) -> Feature:
    base = Cohort("survival", 5000, 20, 20)
    work = "a default study without cross-site tests."
    return Feature(work, sizes(base, replace(base, **larger), [STUDY]), by_default=False, tenfold=True)


FEATURES = {
    "survival": Feature(
        "we tune and weigh the default learners over five folds, and evaluate and explain the ensemble, without "
        "cross-site tests. scikit-survival fits Cox, SVM, boosting and forest once each, on pooled, filled rows.",
        sizes(
            Cohort("survival", 700, 13, 3),
            Cohort("survival", 3100, 26, 5),
            [*EVERY_WAY, peer("scikit-survival", "scikit_survival:ensemble", 0)],
        ),
    ),
    "binary": Feature(
        "the same for a binary outcome. The stack is XGBoost, a forest and logistic regression, weighed over five "
        "folds by scikit-learn.",
        sizes(
            Cohort("binary", 900, 17, 3),
            Cohort("binary", 12_000, 38, 5),
            [*EVERY_WAY, peer("scikit-learn stack", "stack:fit")],
        ),
    ),
    "boosting": Feature(
        "a binary study with this learner alone, which fits five folds. XGBoost fits 300 trees once, on pooled, filled "
        f"rows. Stock Flower runs {STOCK_ROUNDS} rounds of FedXgbBagging; flower_xgboost.py shows each round.",
        sizes(
            Cohort("binary", 1300, 19, 3),
            Cohort("binary", 40_000, 45, 3),
            [
                TRAINING,
                *EVERY_WAY,
                peer("XGBoost", "xgboost:fit"),
                peer("stock Flower's XGBoost", "stock_flower_xgboost:fit", STOCK_ROUNDS, interface=FLOWER),
            ],
            use=["boosting"],
        ),
    ),
    "forest": Feature(
        "a survival study with this learner alone. Both sides grow 500 trees; rftvc, at its defaults, on pooled rows.",
        sizes(
            Cohort("survival", 1100, 15, 3),
            Cohort("survival", 9000, 31, 4),
            [TRAINING, *EVERY_WAY, peer("rftvc", "rftvc:fit")],
            use=["forest"],
            forest={"trees": 500},
        ),
    ),
    "survival-folds": Feature(
        "both sides fit Cox, SVM, boosting and forest in five folds. scikit-survival then fits them to all rows.",
        sizes(
            Cohort("survival", 1840, 22, 5),
            None,
            [STUDY, peer("scikit-survival", "scikit_survival:ensemble", FOLDS)],
            use=["cox", "svm", "boosting", "forest"],
        ),
        by_default=False,
    ),
    "binary-forest": Feature(
        "both sides grow 210 trees.",
        sizes(
            Cohort("binary", 5075, 26, 5),
            Cohort("binary", 5075, 26, 68),
            [
                TRAINING,
                peer("scikit-learn at our depth", "scikit_learn:forest", 210, 6),
                peer("scikit-learn at its default", "scikit_learn:forest", 210, None),
            ],
            use=["forest"],
            forest={"trees": 210, "depth": 6},
        ),
        by_default=False,
    ),
    "many-sites": Feature(
        "a default binary study without cross-site tests.",
        sizes(Cohort("binary", 5075, 26, 68), None, [STUDY]),
        by_default=False,
    ),
    "ten-times-patients": scaling(patients=50_000),
    "ten-times-features": scaling(features=200),
    "ten-times-sites": scaling(sites=200, tested=300),  # more would leave a site too small
    "eicu": Feature(
        "a default study with cross-site tests on public data, and what its parts cost.",
        {
            "small": Case(
                "the eICU demo",
                write_eicu,
                [
                    call("left_out_training", variant="training alone"),
                    call("study_cost", {"report": {"describe": False, "explain": False}}, variant="tests alone"),
                    call("study_cost", {}),
                    call("study_cost", {"learners": {"fit": "local"}}, variant="local fit"),
                    command(SIMULATE),
                    command(f"{SIMULATE} --transport flower", interface=FLOWER),
                ],
            )
        },
        by_default=False,
    ),
}
