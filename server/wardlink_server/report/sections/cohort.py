"""Who was studied: the hospitals, Table 1, missing values and differences between hospitals."""

from collections.abc import Callable

from wardlink_server.report.blocks import Block, Figure, Row, Section, Table
from wardlink_server.report.charts import heat_map
from wardlink_server.report.sections.table_one import table_ones
from wardlink_server.report.view import View
from wardlink_server.report.wording import Json, listed

MOST_FEATURES = 25
MOST_SITES = 70


def cohort_section(view: View) -> Section:
    blocks: list[Block] = [_hospitals(view)]
    if view.get("cohort"):
        blocks += [*table_ones(view), *_site_maps(view)]
    return Section("Cohort", blocks)


def _hospitals(view: View) -> Table:
    rows = [
        [
            name,
            site["role"],
            f"{site['patients']:,}",
            "withheld" if site["events"] is None else f"{site['events']:,}",
        ]
        for name, site in view.by_site(view.results["sites"])
    ]
    header = ["Hospital", "Role", "Patients", "Events"]
    notes = []
    if any(row[3] == "withheld" for row in rows):
        notes.append("A hospital with very few events, or very few non-events, withholds the number.")
    if view.get("study", "validation", "temporal"):
        notes.append("At a training hospital, patients are of both periods and events are of the earlier one only.")
    if not view.get("quality"):
        header.append("Left out or changed")
        for row, (_, site) in zip(rows, view.by_site(view.results["sites"]), strict=True):
            row.append(listed(f"{what} ({view.count(count)})" for what, count in site["tallies"].items()))
    return Table("Hospitals", header, rows, " ".join(notes), (0, 1, 4))


def _site_maps(view: View) -> list[Block]:
    sites = {name: site for name, site in view.by_site(view.get("cohort", "by_site", "groups")) if site["patients"]}
    drawn = dict(list(sites.items())[:MOST_SITES])

    def largest(value: Callable[[Json, str], float | None]) -> dict[str, list[float | None]]:
        """The features whose values stand out most, on average over patients."""
        lines = {
            name: [value(site, name) for site in drawn.values()] for name in view.get("cohort", "overall", "features")
        }
        sizes = [site["patients"] for site in drawn.values()]
        weight = {name: sum(abs(a or 0) * b for a, b in zip(line, sizes, strict=True)) for name, line in lines.items()}
        return {
            name: lines[name]
            for name in sorted(filter(weight.get, lines), key=lambda name: -weight[name])[:MOST_FEATURES]
        }

    def missing_share(site: Json, name: str) -> float | None:
        count = site["features"][name]["missing"]
        return None if count is None else min(count / site["patients"], 1)

    scope = f" The {MOST_SITES} largest hospitals." if len(sites) > MOST_SITES else ""
    figures = []
    if missing := largest(missing_share):
        picture = heat_map(list(missing), list(drawn), list(missing.values()), float, lambda share: f"{share:.0%}")
        figures.append(Figure("Missing values", picture, f"Darker is more. A dot is fewer than {view.fewest}.{scope}"))
    if len(sites) > 1 and (shifts := largest(lambda site, name: site["features"][name].get("shift"))):
        picture = heat_map(list(shifts), list(drawn), list(shifts.values()), float, lambda shift: f"{shift:+z.1f}")
        note = "From the other hospitals, in SDs: blue is higher and orange lower. For categories, the largest gap."
        figures.append(Figure("How the hospitals differ", picture, note + scope))
    return [Row(figures)] if figures else []
