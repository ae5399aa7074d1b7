"""The task of looking at the sites' data before a study. It trains nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wardlink_common.federation import Federation
from wardlink_common.files import write_atomically
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.base import Question, Rows
from wardlink_common.questions.cohort import SiteEvents
from wardlink_common.questions.columns import Census, FoldMoments, Magnitudes, Moments, ScaleProfile
from wardlink_common.questions.description import Profile, RangeCounts
from wardlink_common.version import VERSION
from wardlink_server.description.table_one import table_one
from wardlink_server.fit_study import count_events
from wardlink_server.outputs import results_bytes
from wardlink_server.quality import assess_quality
from wardlink_server.report.blocks import Section, Table
from wardlink_server.report.document import render_page
from wardlink_server.report.sections.quality import quality_section, unit_warnings
from wardlink_server.report.view import View
from wardlink_server.results import plain, study_for_reading, unused_terms
from wardlink_server.task import Facts
from wardlink_server.validate_model import refuse_training_folder

QUESTIONS: tuple[type[Question], ...] = (
    Census, Magnitudes, Moments, FoldMoments, ScaleProfile, Profile, RangeCounts, SiteEvents,
)  # fmt: skip


@dataclass(frozen=True)
class Feasibility:
    results: dict[str, Any]

    def save(self, folder: Path) -> None:
        refuse_training_folder(folder)
        results, view = self.results, View(self.results)
        sections = [_sites(view), quality_section(view), _features(view)]
        page = render_page(
            f"Feasibility of {results['study']['name']}", sections, f"Wardlink {VERSION}. No model was trained."
        )
        write_atomically({folder / "report.html": page.encode(), folder / "results.json": results_bytes(results)})


async def feasibility(federation: Federation, facts: Facts) -> Feasibility:
    study = federation.study
    rows = Rows(sites=study.training_sites(federation.sites))
    survey, events = await federation.both(survey_terms(federation, rows), count_events(federation))
    jobs = [assess_quality(federation, survey, facts.welcomes)]
    quality, *described = await federation.gather(
        [*jobs, table_one(federation, rows, survey)] if study.report.describe else jobs
    )
    results = {
        "task": "feasibility",
        "study": study_for_reading(study),
        "rounds": facts.rounds,
        "sites": {
            site: {"patients": welcome.patients, "events": events[site]} for site, welcome in facts.welcomes.items()
        },
        "unusable": unused_terms(survey),
        "notes": unit_warnings(quality["quality"]["unit_flags"]),
        **quality,
        **({"cohort": described[0]} if described else {}),
    }
    return Feasibility(plain(results))


def _sites(view: View) -> Section:
    rows = [
        [name, f"{site['patients']:,}", str(site["events"] or "withheld")]
        for name, site in view.by_site(view.get("sites"))
    ]
    note = "A site withholds its number of events when it has very few events, or very few patients without one."
    return Section("Sites", [Table("Patients and events", ["Site", "Patients", "Events"], rows, note)])


def _features(view: View) -> Section:
    tables = []
    if cohort := view.get("cohort"):
        groups = dict(view.by_site(cohort["by_site"]["groups"]))
        overall = cohort["overall"]["features"]
        missing = [[name, *(_share_missing(group, name) for group in groups.values())] for name in overall]
        note = "From perturbed counts. A dash stands for too few to show, none included."
        tables.append(Table("Missing values", ["Feature", *groups], missing, note))
        quartiles = [
            [name, *(f"{value:.4g}" for value in found["quartiles"])]
            for name, found in overall.items()
            if None not in found.get("quartiles", [None])
        ]
        note = "Approximate, over the training sites. They can be given as the 'at' of a derived column's 'bands'."
        tables += [Table("Quartiles", ["Feature", "Lower", "Median", "Upper"], quartiles, note)] if quartiles else []
    if unusable := list(view.results["unusable"].items()):
        tables.append(Table("Terms that would enter no model", ["Term", "Why"], unusable, text_columns=(0, 1)))
    return Section("Features", tables)


def _share_missing(group: dict[str, Any], feature: str) -> str:
    missing = group["features"].get(feature, {}).get("missing")
    return "-" if missing is None else f"{min(missing / group['patients'], 1):.0%}"
