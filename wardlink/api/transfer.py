"""Taking a saved model to new hospitals."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from wardlink.progress import round_progress
from wardlink_client.recalibration import Recalibration, recalibrate_model
from wardlink_client.sources import load_cohort
from wardlink_client.tables.reading import TableSource
from wardlink_common.files import check_output_folder, refuse_overwriting, write_atomically
from wardlink_common.model_file import model_bytes, read_model
from wardlink_common.policy import Policy
from wardlink_common.saved_study import study_for_new_sites
from wardlink_common.study.loading import StudySource, load_study
from wardlink_server.validate_model import check_validation, refuse_training_folder, validate_task
from wardlink_simulations.simulate import simulate_study
from wardlink_simulations.sites import Tables


def validate(
    model: str | PathLike[str],
    tables: Tables,
    *,
    study: StudySource | None = None,
    out: str | PathLike[str] | None = None,
    site_column: str | None = None,
    seed: int = 0,
    min_patients: int = 10,
    progress: bool = False,
) -> dict[str, Any]:
    """Test a `model.wardlink` file at simulated sites, given as for `simulate`. Returns the results.

    `study` replaces the model's own, to name other outcome columns, subgroups or comparators. With `out`,
    results.json and report.html are written to that folder.
    """
    saved = read_model(Path(model))
    definition = study_for_new_sites(saved) if study is None else load_study(study)
    check_validation(definition, saved)
    if out is not None:
        check_output_folder(Path(out))
        refuse_training_folder(Path(out))
    with round_progress(progress) as on_round:
        result = simulate_study(
            definition, tables, site_column, seed, min_patients, progress=on_round, task=validate_task(saved)
        )
    if out is not None:
        result.save(Path(out))
    return dict(result.results)


def recalibrate(
    model: str | PathLike[str], table: TableSource, *, out: str | PathLike[str], slope: bool | None = None
) -> Recalibration:
    """Write a copy of the model whose risks fit one hospital's table of patients with outcomes.

    The level of risk is always fitted. The slope is too if `slope` says so; by default, from 100 events.
    """
    in_memory = isinstance(table, pd.DataFrame)
    refuse_overwriting(Path(out), [Path(model), *([] if in_memory else [Path(str(table))])])
    saved = read_model(Path(model))
    cohort = load_cohort(table, study_for_new_sites(saved), Policy(), "The table" if in_memory else str(table))
    found = recalibrate_model(saved, cohort, slope)
    write_atomically({Path(out): model_bytes(found.model)})
    return found
