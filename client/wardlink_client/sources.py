"""The two ways in to a site's data: with outcomes for a study, and without them for prediction.

A source is a table's path, a DataFrame, or the path of a mapping file.
"""

import numpy as np

from wardlink_client.cohort import Cohort
from wardlink_client.tables.columns import SiteColumns
from wardlink_client.tables.daily import days_to_score, label_days
from wardlink_client.tables.export import open_export
from wardlink_client.tables.features import read_terms, share_recorded
from wardlink_client.tables.outcome import Endings, read_endings, read_prediction_time
from wardlink_client.tables.reading import TableSource
from wardlink_client.tables.rows import StudyRows, add_images, read_rows
from wardlink_client.tables.selection import Flow, apply_inclusion, limit_rows, site_selection
from wardlink_client.tables.variables import Variables
from wardlink_common.arrays import Flags, Floats
from wardlink_common.errors import DataError
from wardlink_common.policy import Policy
from wardlink_common.study import Study
from wardlink_common.tallies import LEFT_OUT


def load_cohort(source: TableSource, study: Study, policy: Policy, label: str) -> Cohort:
    return read_cohort(SiteColumns(open_export(source, study, label), study), policy)


def load_rows(source: TableSource, study: Study, label: str) -> StudyRows:
    """The study's inclusion rules leave no row out."""
    site = SiteColumns(open_export(source, study, label), study, predicting=True)
    stays = _stays(site)
    rows = read_rows(days_to_score(stays) if study.daily else stays, labelled=False)
    return add_images(rows, study)[0]


def read_cohort(site: SiteColumns, policy: Policy) -> Cohort:
    study = site.study
    stays = _stays(site)
    flow = Flow(len(stays), site.notes)
    apply_inclusion(stays, flow)
    with site.notes.collecting():
        limit_rows(stays, flow)
    endings = _read_outcomes(stays, flow)
    time, event = endings.follow_up(study.outcome)
    if site.notes.has_problems:  # it is not known who takes part, so list the other problems of all
        read_rows(stays, labelled=True)
    terms = None
    if study.filters.min_recorded:
        terms = read_terms(stays)
        least = study.filters.min_recorded
        flow.leave_out(share_recorded(terms, stays) < least, f"less than {100 * least:g}% of the features recorded")

    if study.daily:
        chosen, event = label_days(stays, endings, flow, study.daily)
        rows, time = read_rows(chosen, labelled=True), np.where(event, 0, study.outcome.end)
    else:
        kept = flow.kept
        chosen = Variables(site, stays.index[kept], stays.prediction_time[kept])
        rows, time, event = read_rows(chosen, True, None if terms is None else terms[kept]), time[kept], event[kept]
    site.check_unused_entries()
    _check_size(rows.ids, site, policy)
    rows, complete = add_images(rows, study)
    cohort = _in_order(rows, time, event, complete, study)
    _check_size(cohort.ids, site, policy)
    return cohort


def _stays(site: SiteColumns) -> Variables:
    index = np.flatnonzero(site_selection(site))
    site.notes.count("rows of the export that the mapping file does not select", len(site) - len(index))
    return Variables(site, index, read_prediction_time(site)[index])


def _read_outcomes(stays: Variables, flow: Flow) -> Endings:
    study = stays.site.study
    if study.segmenter:
        return Endings(np.full(len(stays), "event-free"), np.zeros(len(stays)))
    endings = read_endings(stays)
    flow.leave_out(np.isnan(stays.prediction_time), "prediction time missing")
    flow.leave_out(
        np.isnan(endings.follow_up(study.outcome)[0]),
        "outcome missing",
        stays.column(study.id) if stays.has(study.id) else None,
    )
    flow.leave_out((endings.time < 0) & (endings.status == "event"), "the event came before the prediction time")
    flow.leave_out(endings.time < 0, "follow-up ended before the prediction time")
    return endings


def _check_size(ids: tuple[str, ...], site: SiteColumns, policy: Policy) -> None:
    if len(set(ids)) < policy.min_patients:
        usable = "are usable" if site.study.segmenter else f"have an outcome in column '{site.study.outcome.event}'"
        steps = "".join(f"; {what}: {count}" for what, count in site.notes.tallies.items() if what.startswith(LEFT_OUT))
        raise DataError(
            f"{site.export.label} is too small: {len(set(ids))} patients {usable}{steps}, "
            f"and a site needs at least {policy.min_patients}. Leave it out, or merge it with another site."
        )


def _in_order(rows: StudyRows, time: Floats, event: Flags, usable: Flags, study: Study) -> Cohort:
    names = np.array(rows.ids, str)
    ties: tuple[Floats, ...] = (rows.prediction_time,)
    if study.rows_per_patient > 1 and not study.daily:  # any fixed mixture of the terms orders one patient's rows
        ties = (np.nan_to_num(rows.terms) @ np.cos(np.arange(rows.terms.shape[1])), *ties)
    order = np.lexsort((*ties, names, ~event, time))
    order = order[usable[order]]
    return Cohort(
        ids=tuple(names[order].tolist()),
        terms=rows.terms[order],
        time=time[order],
        event=event[order],
        horizon=study.outcome.end,
        tallies=dict(rows.tallies),
        numbers={name: values[order] for name, values in rows.numbers.items()},
        texts={name: tuple(values[row] for row in order) for name, values in rows.texts.items()},
    )
