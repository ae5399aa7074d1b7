"""The measurements as Markdown: each of ours beside each peer that does the same job."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from timing.measuring import Cost, Outcome
from timing.trials import COMMAND_LINE, FLOWER, WARDLINK, Feature, Trial

Measured = Mapping[tuple[str, str], Sequence[tuple[Trial, Outcome]]]
"""By feature and size."""

TARGET = 2
FIGURES = ["Wall s", "CPU s", "MB", "Result"]
HEADER = ["Feature", "Input", "Through", *FIGURES, "Peer", *FIGURES, "Peer / ours, wall", "CPU"]
KEY = """\
Python is one call, after imports and a first call on a tiny input. The command line and Flower are whole processes.
Beside a command, a peer's time is that of its imports and its call. MB is the peak of the largest process.
C and AUC are times 100, on new patients. A ratio above 1 is in Wardlink's favour."""


@dataclass(frozen=True)
class Row:
    feature: str
    size: str
    through: str
    ours: Outcome
    peers: dict[str, Outcome]

    def ratios(self) -> dict[str, tuple[float, float]]:
        return {
            tool: (theirs.wall / self.ours.wall, theirs.cpu / self.ours.cpu)
            for tool, theirs in self.peers.items()
            if isinstance(theirs, Cost) and isinstance(self.ours, Cost)
        }


def markdown(features: Mapping[str, Feature], measured: Measured) -> str:
    rows = list(_rows(measured))
    cells = [HEADER, ["---"] * len(HEADER)]
    for row in rows:
        ours = [row.feature, features[row.feature].sizes[row.size].input, row.through, *_figures(row.ours)]
        for tool, theirs in (row.peers or {"none": ""}).items():
            ratios = map(_number, row.ratios()[tool]) if tool in row.ratios() else ["", ""]
            cells.append([*ours, tool, *_figures(theirs), *ratios])
            ours = [""] * len(ours)
    names = dict.fromkeys(row.feature for row in rows)
    parts = [
        ["| " + " | ".join(line) + " |" for line in cells],
        [KEY],
        [f"- `{name}`: {features[name].work}" for name in names],
        list(_growth([row for row in rows if features[row.feature].tenfold])),
        _gaps(rows),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _rows(measured: Measured) -> Iterator[Row]:
    for (feature, size), outcomes in measured.items():
        for trial, ours in outcomes:
            if trial.tool == WARDLINK:
                peers = {
                    other.tool: cost.with_imports()
                    if trial.interface == COMMAND_LINE and isinstance(cost, Cost)
                    else cost
                    for other, cost in outcomes
                    if other.tool != WARDLINK and (other.interface == FLOWER) == (trial.interface == FLOWER)
                }
                yield Row(feature, size, trial.label, ours, peers)


def _number(value: float) -> str:
    if math.isnan(value):
        return "unknown"
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}" if value >= 1 else f"{value:#.2g}"


def _figures(outcome: Outcome) -> list[str]:
    if not isinstance(outcome, Cost):
        return ["", "", "", outcome]
    return [_number(outcome.wall), _number(outcome.cpu), _number(outcome.megabytes), outcome.accuracy]


def _growth(rows: Sequence[Row]) -> Iterator[str]:
    costs = {(row.feature, row.through, row.size): row.ours for row in rows if isinstance(row.ours, Cost)}
    for (feature, through, size), large in costs.items():
        if size == "large" and (small := costs.get((feature, through, "small"))):
            yield (
                f"- Ten times the input of `{feature}` ({through}) costs {large.wall / small.wall:.1f} times the wall "
                f"time and {large.megabytes / small.megabytes:.1f} times the memory."
            )


def _gaps(rows: Sequence[Row]) -> list[str]:
    """Each feature's lowest ratio of wall times, where it is under the target."""
    worst: dict[str, str] = {}
    found = [(wall, cpu, tool, row) for row in rows for tool, (wall, cpu) in row.ratios().items() if wall < TARGET]
    for wall, cpu, tool, row in sorted(found, key=lambda gap: gap[0]):
        figures = f"{tool} takes {_number(wall)} times our wall time and {_number(cpu)} times our CPU time"
        worst.setdefault(row.feature, f"- `{row.feature}`, {row.size}, {row.through}: {figures}.")
    return [f"Worst gaps, where a peer takes less than {TARGET} times our time:", "", *worst.values()] if worst else []
