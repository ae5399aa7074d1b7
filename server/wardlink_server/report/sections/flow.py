"""Patient flow: a chart over all hospitals, then each hospital's own counts."""

from wardlink_server.report.blocks import Figure, Section
from wardlink_server.report.charts import flow_chart
from wardlink_server.report.sections.quality import quality_section
from wardlink_server.report.view import View
from wardlink_server.report.wording import counted


def flow_section(view: View) -> Section:
    if not view.get("quality"):
        return Section("Patient flow and data quality", [])
    section = quality_section(view)
    return Section(section.title, [*_chart(view), *section.blocks])


def _chart(view: View) -> list[Figure]:
    sites = view.get("quality", "sites").values()

    def total(counts: list[int | None]) -> str:
        """Of counts that are rounded, or hidden because they are small."""
        known, hidden = sum(count or 0 for count in counts), counts.count(None)
        small = f"fewer than {view.fewest} at {'each of ' * (hidden > 1)}{counted(hidden, 'hospital')}"
        return ", and ".join([f"about {known:,}"] * (known > 0) + [small] * (hidden > 0))

    reasons = dict.fromkeys(reason for site in sites for reason in site["left_out"])
    left_out = [f"{reason}: {total([site['left_out'].get(reason, 0) for site in sites])}" for reason in reasons]
    stages = [(f"Screened: {total([site['screened'] for site in sites])}", left_out)] if reasons else []

    def patients(*roles: str) -> str:
        counts = [site["patients"] for site in view.results["sites"].values() if site["role"] in roles]
        return f"{counted(sum(counts), 'patient')} at {counted(len(counts), 'hospital')}" if counts else ""

    apart = [f"Kept for external testing: {patients('external')}"] if patients("external") else []
    if start := view.get("study", "validation", "temporal", "test_from"):
        apart.append(f"Kept for temporal testing: the patients from {start} on")
    stages.append((f"Analysed: {patients('training', 'external')}", apart if patients("training") else []))
    if patients("training"):
        count = view.get("cohort", "overall", "patients")
        earlier = f"the {f'{count:,} ' if count else ''}earlier patients"
        stages.append((f"Development: {earlier if start else patients('training')}", []))
    return [Figure("Patient flow over all hospitals", flow_chart(stages))] if reasons or apart else []
