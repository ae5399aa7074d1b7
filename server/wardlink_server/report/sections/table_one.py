"""Table 1."""

from collections.abc import Iterator, Mapping

from wardlink_common.small_cells import SmallCells
from wardlink_server.report.blocks import Block, Table
from wardlink_server.report.view import View
from wardlink_server.report.wording import Json, p_value, to_scale

MOST_COLUMNS = 10
MOST_OPEN_ROWS = 120


def table_ones(view: View) -> list[Block]:
    cohort = view.get("cohort")
    outcomes = cohort["by_outcome"]["groups"]
    by_site = dict(view.by_site(cohort["by_site"]["groups"]))
    note = (
        "Numbers are mean (SD), and categories n (%). The tests are one-way ANOVA and Pearson's chi-squared. Each "
        "group's figures carry a little privacy noise, and its values are clipped at 4 SD; quartiles are approximate."
    )
    if not view.binary:
        note += " 'No event' is none seen by the horizon, so it includes any who were lost before it."
    if view.fewest > 1:
        note += f" To hide small counts, groups' counts are rounded to {SmallCells(view.fewest).step}."
    if cohort["features_left_out"]:
        note += f" Another {cohort['features_left_out']:,} features are not described."
    columns = {"All": cohort["overall"], "No event": outcomes["no event"], "Event": outcomes["event"]}
    tables = [_table(view, "Table 1. The training patients, by outcome", columns, cohort["by_outcome"]["p"], note)]
    others = {"data set": cohort["by_data_set"]} if "by_data_set" in cohort else {}
    for variable, compared in (others | cohort["by_subgroup"]).items():
        tables.append(_table(view, f"Table 1 by {variable}", compared["groups"], compared["p"]))
    if len(by_site) > 1:
        table = _table(view, "Table 1 by hospital", by_site, cohort["by_site"]["p"])
        if len(by_site) > MOST_COLUMNS:
            table = _turned(table)
        tables.append(table)
    return list(tables)


def _turned(table: Table) -> Table:
    """A row for each hospital."""
    labels, rows, variable = [], [], ""
    for label, *cells in table.rows:
        variable = variable if label.startswith("  ") else label
        if any(cells):
            labels.append(f"{variable}: {label.strip()}" if label.startswith("  ") else label)
            rows.append(cells)
    turned = [[name, *cells] for name, *cells in zip(table.header[1:], *rows, strict=True)]
    return Table(table.caption, ["Hospital", *labels], turned, folded=True)


def _table(view: View, caption: str, groups: Mapping[str, Json], p: Json, note: str = "") -> Table:
    """The main table, which has the note, also has the quartiles of all patients."""
    rows = [["Patients", *(view.count(group["patients"]) for group in groups.values()), "", ""]]
    for name, overall in view.get("cohort", "overall", "features").items():
        unit, (low, median, high) = view.get("study", "features", name, "unit"), overall.get("quartiles", [None] * 3)
        quartiles = "" if median is None else f"{median:,g} [{low:,g}, {high:,g}]"
        lines = list(_lines(view, name, overall, list(groups.values())))
        rows.append([f"{name}, {unit}" if unit else name, *lines[0][1:], p_value(p[name]), quartiles])
        rows += [[*line, "", ""] for line in lines[1:] if any(line[1:])]
    if note:
        return Table(caption, ["", *groups, "p", "All: median [IQR]"], rows, note, folded=len(rows) > MOST_OPEN_ROWS)
    return Table(caption, ["", *groups, "p"], [row[:-1] for row in rows], folded=True)


def _lines(view: View, name: str, overall: Json, groups: list[Json]) -> Iterator[list[str]]:
    """The feature's own line, then any that are indented under it."""
    own = [group["features"].get(name, {}) for group in groups]
    scale, levels = overall.get("sd") or abs(overall.get("mean") or 1), list(overall.get("counts", ()))

    def mean(found: Json) -> str:
        if found.get("mean") is None:
            return ""
        return to_scale(found["mean"], scale) + (f" ({to_scale(found['sd'], scale)})" if found.get("sd") else "")

    def counts(values: list[int | None]) -> Iterator[str]:
        for group, found, count in zip(groups, own, values, strict=True):
            share = f" ({min(count / group['patients'], 1):.0%})" if count else ""
            yield view.count(count) + share if found else ""

    def of_level(level: str) -> Iterator[str]:
        return counts([found.get("counts", {}).get(level) for found in own])

    if len(levels) == 1:
        yield ["", *of_level(levels[0])]
    else:
        yield ["", *map(mean, own)]
        yield from ([f"  {level}", *of_level(level)] for level in levels)
    missing = [found.get("missing") for found in own]
    if overall.get("missing") != 0 or any(missing):
        yield ["  missing", *counts(missing)]
