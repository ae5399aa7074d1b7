"""A trial run of a study on made-up data, and what the real one would cost."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomli_w

from wardlink_client.site import Site
from wardlink_common.errors import WardlinkError
from wardlink_common.files import check_output_folder, write_atomically
from wardlink_common.policy import Policy
from wardlink_common.spreadsheets import csv_bytes
from wardlink_common.study import Study
from wardlink_common.subgroups import IMAGED
from wardlink_common.terms import study_terms
from wardlink_server.run import Progress, check_study, run_study
from wardlink_simulations.cohorts.from_study import flattened, rehearsal_tables
from wardlink_simulations.cohorts.generator import Differences
from wardlink_simulations.dictionary import data_dictionary
from wardlink_simulations.direct_link import DirectLink
from wardlink_simulations.sites import simulated_sites
from wardlink_simulations.splitting import write_sites

ROUND_SECONDS = 0.1
"""What a signed, ledgered round costs on loopback."""
TRIPS_A_ROUND = 2
"""A site pulls its message and pushes its reply."""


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
        seconds = self.seconds(delay_ms, mbit)
        duration = f"{seconds:.0f} seconds" if seconds < 120 else f"{seconds / 60:.0f} minutes"
        return (
            f"{self.rounds} rounds, and {self.site_bytes / 1e6:.1f} MB a site. With a {delay_ms:g} ms round trip at "
            f"{mbit:g} Mbit/s, expect about {duration} once all have approved."
        )


def rehearse_study(
    study: Study, out: Path, patients: int, sites: int, differences: Differences, seed: int, progress: Progress
) -> tuple[dict[str, Any], Cost]:
    check_output_folder(out)
    data = out / "made-up-data"
    if (out / "results.json").exists() and not data.exists():
        raise WardlinkError(f"{out} holds the results of a real study, which would be lost. Choose another folder.")
    plain = flattened(study).model_copy(update={"name": f"{study.name} (rehearsal)"})
    tables = rehearsal_tables(study, patients, sites, differences, seed)
    check_study(study, tuple(tables))
    paths = dict(zip(tables, write_sites(tables, data), strict=True))
    settings = tomli_w.dumps(plain.model_dump(exclude_defaults=True, exclude_none=True, by_alias=True))
    write_atomically(
        {out / "dictionary.csv": csv_bytes(data_dictionary(study)), data / "study.toml": settings.encode()}
    )

    made_up = simulated_sites(plain, paths, None, Policy(), seed)
    if study.images is not None:
        made_up = _with_scans(made_up, study)
    start = time.process_time()
    result = run_study(made_up[0].study, DirectLink(made_up), seed, progress)
    seconds = time.process_time() - start
    result.save(out)
    found = result.results["sites"].values()
    site_bytes = max(site["bytes_sent"] + site["bytes_received"] for site in found)
    share = max(site["patients"] for site in found) / sum(site["patients"] for site in found)
    return result.results, Cost(result.results["rounds"], site_bytes, seconds * share)


def _with_scans(sites: list[Site], original: Study) -> list[Site]:
    """As if the made-up image features came from scans. Those are screened, so they cost far less than plain ones."""
    plain = sites[0].study
    timed = plain.outcome.model_copy(update={"prediction_time": 0.0})  # a scan's window needs one
    study = plain.model_copy(update={"features": original.features, "images": original.images, "outcome": timed})
    places = {term.name: place for place, term in enumerate(study_terms(plain))}
    kept = [places[term.name] for term in study_terms(study)]

    def with_scans(site: Site) -> Site:
        texts = site.cohort.texts | {IMAGED[0]: (IMAGED[1],) * len(site.cohort.ids)}
        return replace(site, study=study, cohort=site.cohort.replace(terms=site.cohort.terms[:, kept], texts=texts))

    return list(map(with_scans, sites))
