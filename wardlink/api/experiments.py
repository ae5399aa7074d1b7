"""Repeated comparisons on one machine."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

import pandas as pd

from wardlink_common.files import check_output_folder
from wardlink_common.policy import Policy
from wardlink_common.study.loading import StudySource, load_study
from wardlink_simulations.experiments.experiment import run_experiment
from wardlink_simulations.sites import Tables, simulated_sites


def experiment(
    study: StudySource,
    tables: Tables,
    *,
    out: str | PathLike[str],
    site_column: str | None = None,
    repeats: int = 10,
    test_share: float = 0.2,
    jobs: int = 1,
    seed: int = 0,
    min_patients: int = 10,
    on_done: Callable[[int, int], None] = lambda done, total: None,
) -> pd.DataFrame:
    """Compare local, federated and pooled training, and return the summary. The inputs are as for `simulate`.

    Finished repeats are kept in `out`, so a second call resumes. With `jobs` above 1, a script must call this
    under `if __name__ == "__main__":`.
    """
    check_output_folder(Path(out))
    sites = simulated_sites(load_study(study), tables, site_column, Policy(min_patients=min_patients), seed)
    return run_experiment(sites, Path(out), repeats, test_share, seed, jobs, on_done)
