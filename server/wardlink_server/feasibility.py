"""The task of looking at the sites' data before a study. It trains nothing."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wardlink_common.errors import WardlinkError
from wardlink_common.federation import Federation
from wardlink_common.files import write_atomically
from wardlink_common.preprocessing.survey import survey_terms
from wardlink_common.questions.base import Question, Rows
from wardlink_common.questions.cohort import SiteEvents
from wardlink_common.questions.columns import Census, FoldMoments, Magnitudes, Moments, ScaleProfile
from wardlink_common.questions.description import Profile, RangeCounts
from wardlink_common.version import VERSION
from wardlink_server.description.table_one import table_one
from wardlink_server.quality import assess_quality
from wardlink_server.quality_section import quality_section, unit_warnings
from wardlink_server.report.blocks import Section, Table
from wardlink_server.results import plain
from wardlink_server.task import Facts

QUESTIONS: tuple[type[Question], ...] = (
    Census, Magnitudes, Moments, FoldMoments, ScaleProfile, Profile, RangeCounts, SiteEvents,
)  # fmt: skip


@dataclass(frozen=True)
class Feasibility:
    results: dict[str, Any]

    def save(self, folder: Path) -> None:
        from wardlink_server.report.document import render_page

        if (folder / "model.wardlink").exists():
            raise WardlinkError(f"{folder} holds a finished study, whose report would be lost. Choose another folder.")
        results = self.results
        sections = [_sites(results), quality_section(results["quality"]), _features(results)]
        page = render_page(
            f"Feasibility of {results['study']['name']}", sections, f"Wardlink {VERSION}. No model was trained."
        )
        content = json.dumps(results, indent=2, allow_nan=False)
        write_atomically({folder / "report.html": page.encode(), folder / "results.json": content.encode()})


async def feasibility(federation: Federation, facts: Facts) -> Feasibility:
    study = federation.study
    rows = Rows(sites=study.training_sites(federation.sites))
    survey, events = await federation.both(
        survey_terms(federation, rows), federation.each(SiteEvents(rows=Rows(sites=federation.sites)))
    )
    jobs = [assess_quality(federation, survey, facts.welcomes)]
    quality, *described = await federation.gather(
        [*jobs, table_one(federation, rows, survey)] if study.report.describe else jobs
    )
    unusable = {
        survey.terms[index].name: reason
        for index, reason in sorted(survey.excluded.items())
        if survey.terms[index].role != "missing" and survey.terms[index].group == "clinical"
    }
    results = {
        "task": "feasibility",
        "study": study.model_dump(mode="json", exclude_none=True, by_alias=True, context={"for_reading": True}),
        "rounds": facts.rounds,
        "sites": {
            site: {"patients": welcome.patients, "events": int(events[site][0]) or None}
            for site, welcome in facts.welcomes.items()
        },
        "unusable": unusable,
        "notes": unit_warnings(quality["quality"]),
        **quality,
        **({"cohort": described[0]} if described else {}),
    }
    return Feasibility(plain(results))


def _sites(results: dict[str, Any]) -> Section:
    rows = [
        [name, f"{site['patients']:,}", str(site["events"] or "withheld")] for name, site in results["sites"].items()
    ]
    note = "A site withholds its number of events when it has very few events, or very few patients without one."
    return Section("Sites", [Table("Patients and events", ["Site", "Patients", "Events"], rows, note)])


def _features(results: dict[str, Any]) -> Section:
    tables = []
    if cohort := results.get("cohort"):
        groups = cohort["by_site"]["groups"]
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
    if results["unusable"]:
        unusable = [[name, reason] for name, reason in results["unusable"].items()]
        tables.append(Table("Terms that would enter no model", ["Term", "Why"], unusable, text_columns=(0, 1)))
    return Section("Features", tables)


def _share_missing(group: dict[str, Any], feature: str) -> str:
    missing = group["features"].get(feature, {}).get("missing")
    return "-" if missing is None else f"{min(missing / group['patients'], 1):.0%}"
