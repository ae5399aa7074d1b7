"""Is federating worth it? Repeats the comparison, and writes its tables and plot."""

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from wardlink_client.site import Site
from wardlink_common.errors import WardlinkError
from wardlink_common.files import write_atomically
from wardlink_common.spreadsheets import csv_bytes
from wardlink_common.study.validation import Validation
from wardlink_server.run import check_study
from wardlink_simulations.experiments.comparison import compare
from wardlink_simulations.experiments.repeating import run_all

WAYS = ["local", "federated", "pooled"]


def run_experiment(
    sites: Sequence[Site],
    out: Path,
    repeats: int,
    test_share: float,
    seed: int,
    jobs: int,
    on_done: Callable[[int, int], None],
) -> pd.DataFrame:
    """The summary: per model and way of training, the mean C over repeats, and the paired gain over local training."""
    if repeats < 1 or not 0 < test_share < 1:
        raise WardlinkError("An experiment needs at least one repeat, and a test share between 0 and 1.")
    if sites[0].study.segmenter is not None:
        raise WardlinkError("An experiment compares outcome models, and this study trains a segmenter.")
    if len(sites) < 2:
        raise WardlinkError("An experiment needs at least two sites: a table each, or a column that names them.")
    study = sites[0].study.model_copy(update={"validation": Validation(cross_site=False)})
    check_study(study, tuple(site.name for site in sites))
    sites = [replace(site, study=study) for site in sites]
    inputs = [study.model_dump_json(), test_share, seed, [(s.name, s.cohort.digest, s.policy.digest) for s in sites]]
    runs = {f"seed {number}": partial(compare, sites, test_share, number) for number in range(seed, seed + repeats)}
    rows = pd.DataFrame(run_all(runs, out / "runs", hashlib.sha256(repr(inputs).encode()).hexdigest(), jobs, on_done))
    if rows.empty:
        raise WardlinkError("No site held back a comparable pair of patients. Raise the test share.")
    by_repeat = _event_weighted(rows, ["model", "seed", "training"])
    summary = _summarise(by_repeat)
    by_site = _event_weighted(rows[rows.model == "ensemble"], ["site", "training"]).reset_index()
    tables = {"runs.csv": rows, "summary.csv": summary, "by_site.csv": by_site}
    files = {out / name: csv_bytes(table) for name, table in tables.items()}
    write_atomically(files | {out / "comparison.svg": _plot(by_repeat)})
    return summary


def _event_weighted(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """One column for each way of training, which is the last key."""
    sums = rows.assign(c=rows.c * rows.events).groupby(keys)[["c", "events"]].sum()
    return (sums.c / sums.events).unstack()[WAYS]


def _summarise(by_repeat: pd.DataFrame) -> pd.DataFrame:
    long = by_repeat.melt(ignore_index=False, value_name="c").join(by_repeat.local)
    grouped = long.assign(gain=long.c - long.local).groupby(["model", "training"])
    summary = grouped.agg(c=("c", "mean"), sd=("c", "std"), gain=("gain", "mean"), gain_sd=("gain", "std"))
    return summary.reindex(WAYS, level="training").reset_index()


def _plot(by_repeat: pd.DataFrame) -> bytes:
    from matplotlib.figure import Figure

    models = list(by_repeat.index.unique("model"))
    figure = Figure(figsize=(7, 1 + 0.6 * len(models)), layout="constrained")
    axes = figure.subplots()
    for place, (way, colour) in enumerate(zip(WAYS, ("#E69F00", "#0072B2", "#009E73"), strict=True)):
        heights = by_repeat.index.get_level_values("model").map(models.index) + 0.22 * (place - 1)
        axes.plot(by_repeat[way], heights, "o", color=colour, markersize=4, alpha=0.6, label=way)
    axes.set_yticks(range(len(models)), models)
    axes.set(ylim=(len(models) - 0.5, -0.5), xlabel="C on held-back patients, one dot a repeat")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return image.getvalue()
