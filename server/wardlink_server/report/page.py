"""Fills the report's template."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from wardlink_server.report.figures import left_out_figure, ratio_figure


def _number(value: float | None, digits: int = 3) -> str:
    return "not estimable" if value is None else f"{value:.{digits}f}"


def render_report(results: dict[str, Any]) -> str:
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    environment.filters["number"] = _number
    binary = results["study"]["outcome"]["kind"] == "binary"
    metric, metric_name = ("auc", "AUC") if binary else ("c_index", "Harrell's C")
    ratio_name = "Odds ratio" if binary else "Hazard ratio"
    return environment.get_template("report.html").render(
        results,
        metric=metric,
        metric_name=metric_name,
        ratio_name=ratio_name,
        left_out_figure=left_out_figure(results["held_out"], metric, metric_name),
        ratio_figure=ratio_figure(results["adjusted"]["coefficients"], ratio_name),
    )
