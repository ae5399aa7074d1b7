"""The ensemble's performance on parts of the tested patients, and against comparators."""

from typing import Any

from wardlink_common.federation import Federation
from wardlink_common.questions.base import Rows
from wardlink_common.questions.testing import ENSEMBLE, PooledDiscrimination, Trial, outcome_windows
from wardlink_common.small_cells import SmallCells
from wardlink_common.subgroups import declared_subgroups
from wardlink_server.evaluation.discrimination import compare_models, pooled_result, primary_measure
from wardlink_server.evaluation.jobs import by_name
from wardlink_server.evaluation.totals import total_risks


async def break_down(federation: Federation, rows: Rows, trial: Trial) -> dict[str, Any]:
    study = federation.study
    windows, columns = outcome_windows(study), declared_subgroups(study)

    async def by_time(window: str) -> dict[str, Any]:
        found = await pooled_result(federation, PooledDiscrimination(rows=rows, trial=trial, window=window))
        return {"window": window, "auc": found.concordance[-1].row() if found else None}

    async def against(comparator: str) -> dict[str, Any] | None:
        found = await compare_models(federation, rows, trial, comparator)
        return found.row() if found else None

    async def by_label(column: str) -> dict[str, Any]:
        return await by_name(
            federation,
            {
                label: _subgroup(federation, rows.replace(subgroup=(column, label)), trial)
                for label in columns[column].labels
            },
        )

    return await by_name(
        federation,
        {
            "auc_by_time": federation.gather(map(by_time, windows.labels if windows else ())),
            "comparators": by_name(federation, {name: against(name) for name in study.validation.comparators}),
            "subgroups": by_name(federation, {column: by_label(column) for column in columns}),
        },
    )


async def _subgroup(federation: Federation, rows: Rows, trial: Trial) -> dict[str, Any]:
    async def risks() -> dict[str, Any]:
        if not trial.first.curves:
            return dict.fromkeys(("patients", "events", "observed_expected"))
        totals, cells = await total_risks(federation, rows, trial, ENSEMBLE), SmallCells(federation.policy.min_patients)
        return {
            "patients": cells.shown(totals.rows),
            "events": cells.shown(totals.events) if totals.estimable else None,
            "observed_expected": totals.observed_expected.row() if totals.estimable else None,
        }

    row, ranked = await federation.both(
        risks(), pooled_result(federation, PooledDiscrimination(rows=rows, trial=trial))
    )
    return row | {primary_measure(federation.study): ranked.concordance[-1].row() if ranked else None}
