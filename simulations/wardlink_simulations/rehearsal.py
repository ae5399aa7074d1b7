"""A trial run of a study on made-up data, and what the real one would cost."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wardlink_common.files import check_output_folder, write_atomically
from wardlink_common.spreadsheets import csv_bytes
from wardlink_common.study import Study
from wardlink_simulations.cohorts.from_study import flattened, rehearsal_tables
from wardlink_simulations.cohorts.named import parse_differences
from wardlink_simulations.dictionary import data_dictionary
from wardlink_simulations.simulate import simulate_study
from wardlink_simulations.splitting import write_sites

ROUND_SECONDS = 0.3
"""Flower's own cost for a round, on loopback."""
TRIPS_A_ROUND = 7
"""A site's HTTP requests that must follow one another: it polls, fetches, confirms and replies."""


@dataclass(frozen=True)
class Cost:
    rounds: int
    site_bytes: int
    """At the busiest site, in both directions."""
    compute_seconds: float
    """The largest site's share of the CPU time: real sites compute side by side."""

    def seconds(self, delay_ms: float, mbit: float) -> float:
        waiting = self.rounds * (ROUND_SECONDS + TRIPS_A_ROUND * delay_ms / 1000)
        return waiting + 8 * self.site_bytes / (1e6 * mbit) + self.compute_seconds

    def describe(self, delay_ms: float, mbit: float) -> str:
        return (
            f"{self.rounds} rounds, and {self.site_bytes / 1e6:.1f} MB a site. With a {delay_ms:g} ms round trip at "
            f"{mbit:g} Mbit/s, expect about {self.seconds(delay_ms, mbit) / 60:.1f} minutes once all have approved."
        )


def rehearse_study(
    study: Study, out: Path, patients: int, sites: int, differ: list[str], seed: int
) -> tuple[dict[str, Any], Cost]:
    check_output_folder(out)
    plain = flattened(study)
    tables = rehearsal_tables(plain, patients, sites, parse_differences(differ), seed)
    paths = write_sites(tables, out / "made-up-data")
    write_atomically({out / "dictionary.csv": csv_bytes(data_dictionary(study))})
    start = time.process_time()
    result = simulate_study(plain, paths, seed=seed)
    seconds = time.process_time() - start
    result.save(out)
    found = result.results["sites"].values()
    site_bytes = max(site["bytes_sent"] + site["bytes_received"] for site in found)
    share = max(site["patients"] for site in found) / sum(site["patients"] for site in found)
    return result.results, Cost(result.results["rounds"], site_bytes, seconds * share)
