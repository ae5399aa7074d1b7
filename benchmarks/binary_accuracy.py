"""AUC of a default binary study beside pooled peers, on the same held-out patients.

python benchmarks/binary_accuracy.py [heart eicu physionet rotterdam stop-covid thresholds nsclc]
"""

import sys

import binary_cohorts as cohorts
import numpy as np
import pandas as pd
from public_data import PUBLIC_DATA
from sklearn.metrics import roc_auc_score
from survival_peers import without_cross_site

import wardlink


def heart() -> dict[str, float]:
    folder = PUBLIC_DATA / "studies" / "heart"
    study, test = without_cross_site(wardlink.load_study(folder / "study.toml")), pd.read_csv(folder / "test.csv")
    fits = [wardlink.simulate(study, folder / "train.csv", site_column="hospital", seed=seed) for seed in range(5)]
    risks = [fit.model.predict(test).risk for fit in fits]
    found = pd.DataFrame(
        {"AUC": roc_auc_score(test.disease, risk), "accuracy": ((risk > 0.5) == test.disease).mean()} for risk in risks
    )
    return {**found.mean().add_suffix(", mean of 5 seeds"), **found.min().add_suffix(", lowest")}


def beside_peers(table: pd.DataFrame, parts: list[pd.Series]) -> dict[str, float]:
    """Each part is tested by models trained on all other rows. The mean weighs parts by their events."""
    found = []
    for tested in parts:
        fit = wardlink.simulate(cohorts.binary_study(table, cross_site=False), table[~tested], site_column="site")
        ours = fit.model.predict(table[tested], learners=True).filter(like="score")
        scores = {name[6:] or "ensemble": ours[name] for name in ours} | cohorts.peer_scores(table, tested)
        found.append({name: roc_auc_score(table.event[tested], score) for name, score in scores.items()})
    events = [table.event[tested].sum() for tested in parts]
    return dict(pd.DataFrame(found).apply(np.average, weights=events))


def by_site(table: pd.DataFrame) -> dict[str, float]:
    return beside_peers(table, [table.site == site for site in table.site.unique()])


def on_second_half(table: pd.DataFrame) -> dict[str, float]:
    return beside_peers(table, [pd.Series(np.arange(len(table)) >= len(table) // 2)])


def nsclc() -> dict[str, float]:
    table = cohorts.nsclc()
    study = cohorts.binary_study(table, cross_site=True, use=["forest", "logistic"], select={"forest": {}})
    shuffled = table.assign(event=table.groupby("site").event.transform(np.random.default_rng(0).permutation))
    found = {}
    for name, rows in {"true outcomes": table, "shuffled outcomes": shuffled}.items():
        results = wardlink.simulate(study, rows, site_column="site").results
        found[f"left-out AUC, {name}"] = results["held_out"]["ensemble"]["auc"]
    megabytes = max(site["bytes_sent"] + site["bytes_received"] for site in results["sites"].values()) / 1e6
    return found | {"features": len(study["features"]), "rounds": results["rounds"], "MB a site": megabytes}


BENCHMARKS = {
    "heart": heart,
    "eicu": lambda: by_site(cohorts.eicu()),
    "physionet": lambda: by_site(cohorts.physionet()),
    "rotterdam": lambda: by_site(cohorts.rotterdam()),
    "stop-covid": lambda: on_second_half(cohorts.stop_covid(10_000, sites=5)),
    "thresholds": lambda: on_second_half(cohorts.thresholds()),
    "nsclc": nsclc,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n{name}\n{pd.Series(BENCHMARKS[name]()).round(4).to_string()}", flush=True)
