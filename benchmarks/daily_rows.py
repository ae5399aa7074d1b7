"""From a long-format CSV to a daily cohort, at two sizes, beside a plain pandas version of the same steps.

    python benchmarks/daily_rows.py [ROWS]

Each measurement is a fresh process. Its CPU time leaves out the imports, and its memory is the process's peak.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from wardlink_client.sources import load_cohort
from wardlink_common.policy import Policy
from wardlink_common.study import load_study

VARIABLES = [f"test_{number}" for number in range(20)]
ROWS_A_PATIENT = 400
STUDY = {
    "name": "daily",
    "id": "id",
    "rows_per_patient": 28,
    "outcome": {"kind": "binary", "event": "died", "start": "admitted", "time": "left"},
    "daily": {},
    "series": {name: {} for name in VARIABLES},
}
MAPPING = 'table = "stays.csv"\n[[join]]\ntable = "long.csv"\ntime = "at"\nvariable = "what"\nvalue = "value"\n'


def write(folder: Path, rows: int) -> None:
    """The long table is in no order, which is the slowest case."""
    random, patients = np.random.default_rng(0), rows // ROWS_A_PATIENT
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


def with_wardlink(folder: Path) -> tuple[int, float]:
    cohort = load_cohort(folder / "site.toml", load_study(STUDY), Policy(), "site")
    return len(cohort.ids), float(np.nansum(cohort.terms[:, ::2]))


def with_pandas(folder: Path) -> tuple[int, float]:
    """It checks nothing, and takes the files to be clean."""
    stays = pd.read_csv(folder / "stays.csv", parse_dates=["admitted", "left"])
    long = pd.read_csv(folder / "long.csv", parse_dates=["at"], dtype={"what": "category"}).sort_values("at")
    days = stays.merge(pd.DataFrame({"day": range(1, 29)}), how="cross")
    days["at"] = days.admitted + pd.to_timedelta(days.day, "D")
    hours = (days.left - days["at"]) / pd.Timedelta(hours=1)
    days = days[(hours > 0) & ~(days.died & (hours < 20))].sort_values("at")[["id", "at"]]
    parts = []
    for _, values in long.groupby("what", observed=True):
        earlier = values.groupby("id").value
        values = values.drop(columns="what").assign(second=earlier.shift(1), third=earlier.shift(2))
        parts.append(pd.merge_asof(days, values, on="at", by="id").iloc[:, 2:])
    return len(days), float(np.nansum(pd.concat(parts, axis=1)))


def measure(method: str, folder: Path) -> None:
    started = time.process_time()
    rows, total = {"wardlink": with_wardlink, "pandas": with_pandas}[method](folder)
    print(time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, rows, total)


def run(*arguments: object) -> list[float]:
    output = subprocess.run([sys.executable, __file__, *map(str, arguments)], check=True, stdout=subprocess.PIPE)
    return [float(word) for word in output.stdout.split()]


def main(rows: int) -> None:
    seconds = []
    for size in (rows // 10, rows):
        with tempfile.TemporaryDirectory() as folder:
            run("write", folder, size)
            for method in ("wardlink", "pandas"):
                taken, memory, days, total = run(method, folder)
                seconds += [taken] if method == "wardlink" else []
                print(f"{size:>11,} rows {method:<9}{taken:6.2f} s {memory:5.2f} GB {days:8,.0f} days, sum {total:.5g}")
    print(f"Ten times the rows cost {seconds[1] / seconds[0]:.1f} times the time.")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", folder, rows]:
            write(Path(folder), int(rows))
        case [method, folder]:
            measure(method, Path(folder))
        case given:
            main(int(given[0]) if given else 10_000_000)
