"""What left each hospital."""

from inspect import getdoc

from wardlink_common.discovery import import_all
from wardlink_common.questions.base import Question
from wardlink_server.report.blocks import Block, Section, Table, Text
from wardlink_server.report.view import View


def _kinds(parent: type[Question]) -> dict[str, type[Question]]:
    found = {kind.__name__: kind for kind in parent.__subclasses__()}
    return found | {name: kind for child in found.values() for name, kind in _kinds(child).items()}


def disclosure_section(view: View) -> Section:
    text = (
        "No record, identifier, image, event time, minimum or maximum left a hospital. Each gave its name, its number "
        "of patients and what it left out, and then only the answers below. This is not differential privacy: sums "
        "and fitted models carry information about patients."
    )
    if view.fewest == 1:
        text += " This study ran with a minimum of one patient, so small counts are not hidden."
    traffic = [
        [name, f"{site['bytes_sent'] / 1e6:.1f}", f"{site['bytes_received'] / 1e6:.1f}"]
        for name, site in view.by_site(view.results["sites"])
    ]
    blocks: list[Block] = [
        Text(text),
        Table("Traffic", ["Hospital", "Sent, MB", "Received, MB"], traffic, folded=len(traffic) > 12),
    ]
    import_all("wardlink_common.questions")
    kinds = _kinds(Question)
    rows = [
        [name, (getdoc(kinds[name]) or "").partition("\n")[0], kinds[name].release.value, f"{times:,}"]
        if name in kinds
        else [name, "", "", f"{times:,}"]
        for name, times in sorted((view.get("questions") or {}).items())
    ]
    if rows:
        header = ["Kind", "What it holds", "How it leaves", "Asked"]
        blocks.append(Table("Every kind of answer that was given", header, rows, "", (0, 1, 2), folded=True))
    return Section("What left each hospital", blocks)
