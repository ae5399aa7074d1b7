"""A study's report."""

from typing import Any

from wardlink_server.report.document import render_page
from wardlink_server.report.sections.cohort import cohort_section
from wardlink_server.report.sections.disclosure import disclosure_section
from wardlink_server.report.sections.explanation import explanation_section
from wardlink_server.report.sections.flow import flow_section
from wardlink_server.report.sections.generalisation import federating_section, generalisation_section
from wardlink_server.report.sections.methods import methods_section
from wardlink_server.report.sections.model import imaging_section, model_section
from wardlink_server.report.sections.opening import opening
from wardlink_server.report.sections.performance import performance_section, subgroup_section
from wardlink_server.report.sections.ratios import ratio_section
from wardlink_server.report.sections.survival import survival_section
from wardlink_server.report.sections.tripod import tripod_section
from wardlink_server.report.view import View

SECTIONS = (
    generalisation_section,
    federating_section,
    performance_section,
    subgroup_section,
    imaging_section,
    flow_section,
    cohort_section,
    survival_section,
    explanation_section,
    ratio_section,
    model_section,
    methods_section,
    disclosure_section,
)


def render_report(results: dict[str, Any], pseudonyms: bool = False) -> str:
    view = View(results, pseudonyms)
    sections = [section for make in SECTIONS if (section := make(view)).blocks]
    footer = f"Wardlink {results['version']}, seed {results['seed']}, study {results['study_hash']}."
    return render_page(results["study"]["name"], [*sections, tripod_section(sections)], footer, opening(view))
