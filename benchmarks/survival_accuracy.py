"""Accuracy of the default survival ensemble: `python benchmarks/survival_accuracy.py [eicu tcga nonlinear linear]`."""

import sys

import pandas as pd
from public_data import PUBLIC_DATA
from survival_peers import harrell, michigan_split, peer_scores, without_cross_site

import wardlink


def tested_on(test: pd.DataFrame, simulation, event: str, time: str) -> dict[str, float]:
    scores = simulation.model.predict(test, learners=True).filter(like="score")
    return {name[6:] or "ensemble": harrell(test[event], test[time], scores[name]) for name in scores}


def eicu(seed: int) -> dict[str, float]:
    folder = PUBLIC_DATA / "studies" / "eicu"
    tables = sorted(folder.glob("*.csv"))
    found = wardlink.simulate(folder / "study.toml", tables, seed=seed)
    megabytes = max(site["bytes_sent"] + site["bytes_received"] for site in found.results["sites"].values()) / 1e6
    risk = found.model.predict(pd.concat(map(pd.read_csv, tables))).risk.mean()
    held_out = {model: result["c_index"] for model, result in found.results["held_out"].items()}
    return held_out | {"mean risk": risk, "rounds": found.results["rounds"], "MB a site, both ways": megabytes}


def tcga(seed: int) -> dict[str, float]:
    folder = PUBLIC_DATA / "studies" / "tcga"
    study = without_cross_site(wardlink.load_study(folder / "study.toml"))
    found = wardlink.simulate(study, folder / "train.csv", site_column="region", seed=seed)
    return tested_on(pd.read_csv(folder / "test.csv"), found, "E", "T")


def michigan(design: str, seed: int) -> dict[str, float]:
    study, train, test = michigan_split(design, seed, tested=2000)
    ours = tested_on(
        test, wardlink.simulate(without_cross_site(study), train, site_column="site", seed=seed), "event", "time"
    )
    peers = peer_scores(train, test, kernel=design == "nonlinear")
    others = {f"scikit-survival {name}": score for name, score in peers.items()} | {"true hazard": test.log_hazard}
    return ours | {name: harrell(test.event, test.time, score) for name, score in others.items()}


BENCHMARKS = {
    "eicu": (eicu, 5),
    "tcga": (tcga, 5),
    "nonlinear": (lambda seed: michigan("nonlinear", seed), 8),
    "linear": (lambda seed: michigan("linear", seed), 8),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        measure, seeds = BENCHMARKS[name]
        table = pd.DataFrame(map(measure, range(seeds))).agg(["mean", "min", "max"]).T
        print(f"\n{name}, {seeds} seeds\n{table.round(4)}", flush=True)
