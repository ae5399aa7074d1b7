"""How a default study's CPU time and memory grow with ten times the patients, the features or the sites."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import wardlink
from wardlink_simulations.cohorts.from_study import rehearsal_tables
from wardlink_simulations.cohorts.generator import Differences

BASE = {"patients": 5000, "features": 20, "sites": 20}


def measure(patients: int, features: int, sites: int) -> tuple[float, float]:
    outcome = {"kind": "survival", "time": "days", "event": "died", "horizon": 28, "no_event": "censored"}
    columns = {f"x{number}": {} for number in range(features)}
    study = wardlink.load_study(
        {"name": "scaling", "id": "id", "outcome": outcome, "features": columns, "validation": {"cross_site": False}}
    )
    wardlink.simulate(study, rehearsal_tables(study, 200, 1, Differences(), seed=0))  # loads the compiled loops
    tables = rehearsal_tables(study, patients, sites, Differences(), seed=0)
    start = time.process_time()
    wardlink.simulate(study, tables)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        seconds, megabytes = pool.submit(measure, **BASE).result()
        print(f"{BASE}: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)
        for name, size in BASE.items():
            longer, larger = pool.submit(measure, **BASE | {name: 10 * size}).result()
            ratios = f"{longer / seconds:.1f} and {larger / megabytes:.1f} times"
            print(f"{10 * size} {name}: {longer:.1f} s, {larger:.0f} MB: {ratios}", flush=True)
