"""From a long-format CSV file to daily rows."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import tomli_w

from timing.trials import SEED, Case, Feature, call, command, peer

VARIABLES = [f"test_{number}" for number in range(17)]
ROWS_A_PATIENT = 350
STUDY = {
    "name": "daily",
    "id": "id",
    "rows_per_patient": 28,
    "outcome": {"kind": "binary", "event": "died", "start": "admitted", "time": "left"},
    "daily": {},
    "series": {name: {} for name in VARIABLES},
}
MAPPING = 'table = "stays.csv"\n[[join]]\ntable = "long.csv"\ntime = "at"\nvariable = "what"\nvalue = "value"\n'


def write_site(rows: int, folder: Path) -> None:
    """The long table is in no order, which is the slowest case."""
    random, patients = np.random.default_rng(SEED), rows // ROWS_A_PATIENT
    admitted = np.datetime64("2020-01-01T00:00:00") + random.integers(0, 700 * 86400, patients)
    seconds = random.integers(2 * 86400, 18 * 86400, patients)
    stays = {"id": np.arange(patients), "admitted": admitted, "left": admitted + seconds}
    pd.DataFrame(stays | {"died": random.random(patients) < 0.2}).to_csv(folder / "stays.csv", index=False)
    patient = random.integers(0, patients, rows)
    long = {
        "id": patient,
        "at": admitted[patient] + random.integers(0, seconds[patient]),
        "what": pa.array(VARIABLES).take(random.integers(0, len(VARIABLES), rows)),
        "value": random.normal(100, 20, rows).round(1),
    }
    pyarrow.csv.write_csv(pa.table(long), folder / "long.csv")
    (folder / "site.toml").write_text(MAPPING)


def write(rows: int, folder: Path) -> None:
    (folder / "study.toml").write_text(tomli_w.dumps(STUDY))
    (folder / "tiny").mkdir()
    write_site(40 * ROWS_A_PATIENT, folder / "tiny")
    write_site(rows, folder)


def case(rows: int) -> Case:
    trials = [
        call("daily_rows"),
        command("simulate study.toml site.toml --feasibility --out out"),
        peer("pandas", "pandas:daily_rows"),
    ]
    return Case(f"{rows:,} rows", partial(write, rows), trials, lambda _, found: "{:,} days, sum {:.5g}".format(*found))


FEATURES = {
    "daily-rows": Feature(
        "the last three values of each series on each patient-day. We check every cell, and our command also "
        "describes the data. pandas checks nothing.",
        {"small": case(600_000), "large": case(6_000_000)},
        tenfold=True,
    )
}
