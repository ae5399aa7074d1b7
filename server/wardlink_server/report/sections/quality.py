"""Data quality as a part of a page."""

from typing import Any

from wardlink_server.report.blocks import Block, Section, Table, Text
from wardlink_server.report.view import View


def unit_warnings(flags: list[dict[str, Any]]) -> list[str]:
    return [
        f"Site '{flag['site']}' may record '{flag['feature']}' in another unit: "
        f"its values are about {flag['ratio']:g} times those of the other sites."
        for flag in flags
    ]


def quality_section(view: View) -> Section:
    quality = view.results["quality"]
    sites = dict(view.by_site(quality["sites"]))

    def count(number: int | None) -> str:
        return f"<{quality['fewest']}" if number is None else f"{number:,}"

    reasons: list[str] = []
    for site in sites.values():  # a site lists only the steps that it needed, but in their order
        place = len(reasons)
        for reason in reversed(site["left_out"]):
            if reason not in reasons:
                reasons.insert(place, reason)
            place = reasons.index(reason)
    several_rows = any(site["rows"] != site["patients"] for site in sites.values())
    totals = ["patients", "rows"] if several_rows else ["patients"]
    flow = [
        [name, count(site["screened"]), *(count(site["left_out"].get(reason, 0)) for reason in reasons)]
        + [count(site[total]) for total in totals]
        for name, site in sites.items()
    ]
    header = [
        "Site",
        "Screened",
        *(f"Left out: {reason}" for reason in reasons),
        *(f"{total.title()} analysed" for total in totals),
    ]
    note = (
        "Each counts under the first reason that applies. Counts are rounded, and small ones hidden." if reasons else ""
    )
    flags = [flag | {"site": view.names[flag["site"]]} for flag in quality["unit_flags"]]
    blocks: list[Block] = [Text(warning, "warning") for warning in unit_warnings(flags)]
    blocks.append(Table("Patient flow", header, flow, note))
    changes = [[name, what, count(number)] for name, site in sites.items() for what, number in site["changes"].items()]
    if changes:
        note = "Each site's own check gives the exact counts, with their rows."
        blocks.append(Table("Values changed or not used", ["Site", "What", "How often"], changes, note, (0, 1)))
    else:
        blocks.append(Text("No value was changed on reading.", "quiet"))
    return Section("Patient flow and data quality", blocks)
