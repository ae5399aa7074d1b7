"""Numbers and lists as the report writes them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from wardlink_server.report.charts import Estimate

ABSENT = "not estimable"
Json = Mapping[str, Any]
Form = Literal[".2f", ".3f", "+.3f", ".0%", ".1%", ".0f"]

MEASURES = {
    "c_index": "Harrell's C",
    "uno_c": "Uno's C",
    "auc": "AUC",
    "average_precision": "Area under precision-recall",
    "brier": "Brier score",
    "observed_expected": "Observed / expected",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
}
TESTS = {
    "held_out": "left-out hospitals",
    "external": "external hospitals",
    "temporal": "the later period",
    "internal": "cross-validation",
}
"""The kinds of test, from the most telling for a new hospital to the least."""
AT_NEW_HOSPITALS = ("held_out", "external")


def number(value: float | None, form: Form = ".3f") -> str:
    return ABSENT if value is None else format(value, form[0] + "z" + form[1:] if form[0] == "+" else "z" + form)


def to_scale(value: float, scale: float) -> str:
    """With the digits that mean something beside a spread of `scale`."""
    if not 1e-4 < scale < 1e9:
        return f"{value:.3g}"
    return f"{value:z,.{max(0, 2 - math.floor(math.log10(2.5 * scale)))}f}"


def span(low: float | None, high: float | None, form: Form = ".3f") -> str:
    return ABSENT if low is None or high is None else f"{number(low, form)} to {number(high, form)}"


def with_interval(estimate: Json | None, form: Form = ".3f") -> str:
    if not estimate or estimate["value"] is None:
        return ABSENT
    known = estimate["low"] is not None and estimate["high"] is not None
    return number(estimate["value"], form) + (f" ({span(estimate['low'], estimate['high'], form)})" if known else "")


def plotted(label: str, estimate: Json | None, form: Form = ".2f", **options: Any) -> Estimate:
    ends = [estimate[key] for key in ("value", "low", "high")] if estimate else [None] * 3
    return Estimate(label, ends[0], ends[1], ends[2], with_interval(estimate, form), **options)


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.01 else f"{p:.2f}"


def p_equals(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p)}"


def compared_row(label: str, pair: Json | None) -> list[str]:
    """A model, its rival, their difference and its p-value."""
    if not pair:
        return [label, ABSENT]
    gain = pair["difference"]
    return [
        label,
        with_interval(pair["model"]),
        with_interval(pair["rival"]),
        with_interval(gain, "+.3f"),
        p_value(gain["p"]),
    ]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 12) -> str:
    items = list(names)
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
