"""Studies on one machine."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from wardlink.progress import round_progress
from wardlink_client.prediction import Predictor
from wardlink_common.devices import Device, using_device
from wardlink_common.files import check_output_folder
from wardlink_common.study.loading import StudySource, load_study
from wardlink_server.task_catalogue import task_named
from wardlink_server.validate_model import refuse_training_folder
from wardlink_simulations.simulate import Transport, simulate_study
from wardlink_simulations.sites import Tables


@dataclass(frozen=True, repr=False)
class Simulation:
    """A finished study. Only one that fitted a prediction model has `model` and `coefficients`."""

    _result: Any

    @property
    def results(self) -> dict[str, Any]:
        """The content of results.json."""
        return dict(self._result.results)

    @property
    def model(self) -> Predictor:
        return Predictor(self._result.model)

    @property
    def coefficients(self) -> pd.DataFrame:
        return pd.DataFrame(self._result.coefficients)

    def save(self, folder: str | PathLike[str]) -> None:
        self._result.save(Path(folder))


def simulate(
    study: StudySource,
    tables: Tables,
    *,
    out: str | PathLike[str] | None = None,
    site_column: str | None = None,
    seed: int = 0,
    min_patients: int = 10,
    transport: Transport = "local",
    device: Device = "auto",
    feasibility: bool = False,
    progress: bool = False,
) -> Simulation:
    """Run a study on simulated sites, under the same privacy rules as a real federation.

    `study` is the path of a study file, or a mapping with its keys. `tables` is a list of paths (one site
    each, named by the file's stem), a mapping from site name to path or DataFrame, or any of these with a
    `site_column` that says each row's site. With `out`, the four output files are written to that folder.
    With `feasibility`, nothing is trained: the results only describe the sites' data.
    """
    definition = load_study(study)
    if out is not None:
        check_output_folder(Path(out))
        if feasibility or definition.segmenter:
            refuse_training_folder(Path(out))
    task = task_named("feasibility", definition) if feasibility else None
    with using_device(device), round_progress(progress) as on_round:
        result = simulate_study(definition, tables, site_column, seed, min_patients, transport, on_round, task)
    if out is not None:
        result.save(Path(out))
    return Simulation(result)
