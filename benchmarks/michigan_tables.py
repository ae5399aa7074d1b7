"""The Michigan paper's Tables 1, 2, B2 and B3: published, pooled scikit-survival, Wardlink, and the truth.

`python benchmarks/michigan_tables.py OUT [--repeats 100] [--peer-repeats 3] [--jobs 2]`. It resumes if rerun, and a
rerun may ask for more repeats. Tables 1 and 2 are the rows without missing values.
"""

import argparse
import itertools
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from survival_peers import harrell, peer_scores

from wardlink_common.policy import Policy
from wardlink_simulations.experiments.repeating import run_all
from wardlink_simulations.michigan import COLUMNS, michigan_cohort
from wardlink_simulations.sites import simulated_sites
from wardlink_simulations.training import train_on

CENSORING = (0.4, 0.6, 0.7, 0.8)
# Median C x 100 at each rate of censoring, as printed: Cox, then the weighted ensemble.
PUBLISHED = {
    ("linear", 0.0): ((85.9, 87.9, 88.0, 90.1), (85.6, 87.4, 87.4, 89.5)),
    ("linear", 0.1): ((83.6, 85.2, 85.8, 87.7), (83.3, 85.1, 85.4, 87.2)),
    ("linear", 0.2): ((81.5, 83.5, 83.2, 86.1), (81.8, 83.9, 83.4, 85.9)),
    ("nonlinear", 0.0): ((65.6, 67.8, 69.0, 72.5), (73.1, 74.8, 76.6, 78.9)),
    ("nonlinear", 0.1): ((64.5, 66.3, 67.9, 70.8), (70.9, 72.5, 74.4, 76.4)),
    ("nonlinear", 0.2): ((63.8, 65.6, 66.0, 69.4), (69.2, 71.0, 72.0, 74.5)),
}
CELL = ["design", "missing", "censoring"]


def one_run(who: str, design: str, missing: float, censoring: float, seed: int) -> list[dict]:
    """2,300 patients, of whom 1,840 train. Both sides get the same patients for a seed."""
    generated = michigan_cohort(design, seed, censoring=censoring, missing=missing)
    table = generated.table.assign(site=[number % 5 if number < 1840 else "test" for number in range(2300)])
    train, test = table[:1840], table[1840:]
    if who == "wardlink":
        *sites, unseen = simulated_sites(generated.study, table.astype({"site": str}), "site", Policy(), seed)
        ensemble = train_on(sites, seed)
        learners = ensemble.learner_scores(unseen.cohort.terms)
        scores = dict(zip(ensemble.names, learners, strict=True)) | {"ensemble": ensemble.weights @ learners}
        test = table.loc[list(map(int, unseen.cohort.ids))]
        scores["true hazard"] = test.log_hazard
    else:
        means = train[COLUMNS].mean()
        with warnings.catch_warnings(action="ignore"):
            scores = peer_scores(train.fillna(means), test.fillna(means), kernel=design == "nonlinear")
    key = {"who": who, "design": design, "missing": missing, "censoring": censoring, "seed": seed}
    return [key | {"model": name, "c": 100 * harrell(test.event, test.time, score)} for name, score in scores.items()]


def tabulate(runs: pd.DataFrame) -> pd.DataFrame:
    by_seed = runs.pivot_table("c", [*CELL, "seed"], ["who", "model"])
    ours = by_seed["wardlink"]
    medians, means = ours.groupby(CELL).median(), ours.groupby(CELL).mean()
    table = pd.DataFrame(index=medians.index)
    for place, model in enumerate(["Cox", "ensemble"]):
        table[f"published {model}"] = [PUBLISHED[cell[:2]][place][CENSORING.index(cell[2])] for cell in table.index]
    table[["Wardlink Cox", "Wardlink ensemble", "true hazard"]] = medians[["cox", "ensemble", "true hazard"]]
    table["less its best learner"] = means.ensemble - means.drop(columns=["ensemble", "true hazard"]).max(axis=1)
    if "scikit-survival" in by_seed:
        peer = by_seed["scikit-survival"].ensemble
        table["scikit-survival ensemble"] = peer.groupby(CELL).median()
        table["paired gain over it"] = (ours.ensemble - peer).groupby(CELL).mean()
    return table.round(2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    for option, default in {"--repeats": 100, "--peer-repeats": 3, "--jobs": 2}.items():
        parser.add_argument(option, type=int, default=default)
    options = parser.parse_args()
    runs = {
        f"{who} {design} {missing} {censoring} {seed}": partial(one_run, who, design, missing, censoring, seed)
        for who, repeats in (("wardlink", options.repeats), ("scikit-survival", options.peer_repeats))
        for seed, (design, missing), censoring in itertools.product(range(repeats), PUBLISHED, CENSORING)
    }
    table = tabulate(pd.DataFrame(run_all(runs, options.out / "runs", "michigan", options.jobs)))
    table.to_csv(options.out / "tables.csv")
    print(f"{options.repeats} repeats of Wardlink, {options.peer_repeats} of scikit-survival\n{table.to_string()}")
