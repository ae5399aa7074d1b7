"""Boosting over Flower beside stock Flower's federated XGBoost: test AUC and wall time, round by round.

Both sides have the same sites and are scored, off the clock, on the same patients. The peer runs no evaluation rounds.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
import xgboost
from binary_cohorts import as_matrix, binary_study, eicu, stop_covid
from sklearn.metrics import roc_auc_score
from timing.federations import Finish, deployed_wardlink, stock_xgboost

import wardlink

COHORTS = {"eicu": eicu, "generated": lambda: stop_covid(6000, sites=3)}
EXAMPLE_ROUNDS = 3
"""The default of Flower's xgboost-quickstart example."""
FEW_STEPS = 4
"""Ours is also run with a fifth of its default steps, since the peer may stop early too."""


def simulated_wardlink(folder: Path, study: dict, train: pd.DataFrame) -> Finish:
    folder.mkdir()
    (folder / "study.toml").write_text(tomli_w.dumps(study))
    train.to_csv(folder / "train.csv", index=False)
    arguments = ["simulate", "study.toml", "train.csv", "--site-column", "site", "--transport", "flower", "--out", "."]
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "wardlink", *arguments], cwd=folder, check=True, capture_output=True)
    return Finish(folder / "model.wardlink", time.perf_counter() - start, np.nan)


def race(table: pd.DataFrame, rounds: int, folder: Path) -> None:
    tested = np.random.default_rng(0).random(len(table)) < 1 / 3
    train, test, x = table[~tested], table[tested], as_matrix(table).to_numpy()
    study = binary_study(table, cross_site=False, use=["boosting"])
    print(f"{len(train):,} patients at {train.site.nunique()} sites; {len(test):,} tested, {test.event.sum()} events")

    def figures(finish: Finish, score: np.ndarray) -> dict[str, float]:
        auc = 100 * roc_auc_score(test.event, score)
        return {"AUC": auc, "s from launch": finish.from_launch, "s already up": finish.already_up}

    wardlink.simulate(study, train, site_column="site")  # compiles the loops, as only a first ever run has to
    finishes = {}
    for name, settings in {"default": {}, f"{FEW_STEPS} steps": {"steps": FEW_STEPS}}.items():
        study["learners"]["boosting"] = settings
        finishes[f"wardlink simulate, {name}"] = simulated_wardlink(folder / f"simulated {name}", study, train)
        finishes[f"wardlink run, {name}"] = deployed_wardlink(folder / f"deployed {name}", study, train)
    ours = pd.DataFrame(
        {name: figures(end, wardlink.load_model(end.model).predict(test).score) for name, end in finishes.items()}
    ).T
    print(ours.round(1).to_string(na_rep=""), flush=True)
    peer = pd.DataFrame(
        figures(end, xgboost.Booster(model_file=end.model).inplace_predict(x[tested]))
        for end in stock_xgboost(folder / "stock", train, x[~tested], rounds)
    ).set_axis(pd.RangeIndex(1, rounds + 1, name="XGBoost's round"))
    print(peer.round(1).to_string())
    compare(ours, peer)


def compare(ours: pd.DataFrame, peer: pd.DataFrame) -> None:
    """Stopping at its best round uses the test patients, which flatters the peer."""
    goal = min(peer.AUC.max(), ours.AUC.max())
    marks = {
        "the example's default": min(EXAMPLE_ROUNDS, len(peer)),
        "first within 0.5 of its best AUC or of ours": (peer.AUC - goal >= -0.5).idxmax(),
        "first at its best AUC or at ours": (peer.AUC - goal >= 0).idxmax(),
    }
    for mark, number in marks.items():
        print(f"\nXGBoost at round {number} ({mark}), AUC {peer.AUC[number]:.1f}. Our time as a share of its time:")
        print((ours / peer.loc[number]).drop(columns="AUC").round(2).to_string(na_rep=""), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=COHORTS)
    parser.add_argument("--rounds", type=int, default=15, help="the peer's")
    options = parser.parse_args()
    for name in [options.only] if options.only else COHORTS:
        print(f"\n{name}")
        with tempfile.TemporaryDirectory(prefix="wardlink-") as scratch:
            race(COHORTS[name](), options.rounds, Path(scratch))
