"""The first screen: will it work at a new hospital, are its risks right, and was federating worth it?"""

from wardlink_server.report.blocks import Answer, Block, Row, Text
from wardlink_server.report.sections.generalisation import own_model_figure, site_forest
from wardlink_server.report.view import View
from wardlink_server.report.wording import AT_NEW_HOSPITALS, TESTS, counted, number, span, with_interval

SITES_SHOWN = 8
USEFUL_C = 0.7
TOLERABLE_RATIO = 1.25


def headline_test(view: View) -> str:
    return next((test for test in view.tests if view.overall(test, view.primary)), "held_out")


def answers(view: View) -> list[Answer]:
    found = [_new_hospital(view, headline_test(view)), _risks(view, headline_test(view))]
    return found if view.get("task") == "validate" else [*found, _federating(view)]


def opening(view: View) -> list[Block]:
    sites = view.results["sites"]
    patients = counted(sum(site["patients"] for site in sites.values()), "patient")
    lead = f"Predicts {view.target}. {patients} at {counted(len(sites), 'hospital')}."
    figures = [site_forest(view, headline_test(view), view.primary, SITES_SHOWN), own_model_figure(view, SITES_SHOWN)]
    return [
        Text(f"{lead} For research only: this model is not a medical device.", "lead"),
        Row(answers(view)),
        Row([figure for figure in figures if figure]),
        *(Text(view.masked(note), "warning") for note in view.results["notes"]),
    ]


def _new_hospital(view: View, test: str) -> Answer:
    question, found = "Will it work at a hospital that it has never seen?", view.overall(test, view.primary)
    if found is None:
        reason = "There were too few events to test it." if view.tests else "The model was not tested."
        return Answer(question, "Unknown", "", reason)
    label = f"{view.primary_name} in {TESTS[test]}"
    label += f" (95% interval {span(found['low'], found['high'], '.2f')})" if found["low"] is not None else ""
    pooled = view.get("evaluation", test, "random_effects", view.primary) or {}
    low, high = pooled.get("prediction_low"), pooled.get("prediction_high")
    if test not in AT_NEW_HOSPITALS:
        verdict = "Unknown: it was tested only at hospitals that it was trained at."
    elif low is None or high is None:
        verdict = "Too few hospitals gave a result of their own to say how far a new one may differ."
    elif low <= 0.5:
        own = view.get(test, "ensemble", "sites").values()
        verdict = (
            f"Not shown. The {len(own)} hospitals tested gave {span(min(own), max(own), '.2f')}, which does not rule "
            "out chance (0.5) at a new one."
        )
    else:
        word = "Probably" if low >= USEFUL_C else "Probably better than chance"
        verdict = f"{word}. At a new hospital, expect {span(low, high, '.2f')}, where 0.5 is chance and 1 is perfect."
    if test == "held_out" and (external := view.overall("external", view.primary)):
        verdict += f" The external hospitals gave {with_interval(external, '.2f')}."
    return Answer(question, number(found["value"], ".2f"), label, verdict)


def _risks(view: View, test: str) -> Answer:
    question, found = "Are its predicted risks right?", view.overall(test, "observed_expected")
    if found is None or found["low"] is None or found["high"] is None:
        return Answer(question, "Unknown", "", "Calibration is not estimable.")
    if found["low"] > 1 or found["high"] < 1:
        verdict = f"On average they were too {'low' if found['low'] > 1 else 'high'}."
    else:
        verdict = "On average they were, within chance."
    pooled = view.get("evaluation", test, "random_effects", "observed_expected") or {}
    low, high = pooled.get("prediction_low"), pooled.get("prediction_high")
    if low is not None and high is not None and test in AT_NEW_HOSPITALS:
        ratios = [
            site["metrics"]["observed_expected"]["value"]
            for site in view.get("evaluation", test, "sites").values()
            if site and (site["metrics"].get("observed_expected") or {}).get("value") is not None
        ]
        advice = (
            ", so check them at a new one and recalibrate"
            if high > TOLERABLE_RATIO or low < 1 / TOLERABLE_RATIO
            else ""
        )
        verdict += f" Hospitals ranged from {span(min(ratios), max(ratios), '.2f')}{advice}."
    label = f"observed / expected events in {TESTS[test]} ({span(found['low'], found['high'], '.2f')})"
    return Answer(question, number(found["value"], ".2f"), label, verdict)


def _federating(view: View) -> Answer:
    question, gain = "Was federating worth it?", view.get("local_models", "overall", "difference")
    if not gain or None in (gain["value"], gain["low"], gain["high"]):
        reason = "No hospital's own model was tested: that needs two hospitals, cross_site, and enough events."
        return Answer(question, "Unknown", "", reason)
    gains = [found["difference"]["value"] for found in view.get("local_models", "against_federated").values() if found]
    word = "Yes" if gain["low"] > 0 else "No" if gain["high"] < 0 else "Not proven"
    verdict = (
        f"{word}. The shared model beat the hospital's own at {sum(value > 0 for value in gains)} of {len(gains)} "
        "hospitals compared."
    )
    value, _, interval = with_interval(gain, "+.3f").partition(" ")
    return Answer(question, value, f"{view.primary_name} over hospitals' own models {interval}", verdict)
