"""card.html: the bedside score on a page of its own, for printing."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def _percent(share: float | None) -> str:
    """No risk or rate is shown as certain, and none that too few patients inform."""
    if share is None:
        return "-"
    return "<1" if share < 0.005 else ">99" if share >= 0.995 else f"{100 * share:.0f}"


def render_card(results: dict[str, Any]) -> str:
    environment = Environment(loader=PackageLoader("wardlink_server"), autoescape=True, undefined=StrictUndefined)
    environment.filters["percent"] = _percent
    return environment.get_template("card.html").render(results["bedside"], study=results["study"])
