"""Where the report covers each TRIPOD+AI item (Collins et al., BMJ 2024), and what is left to the authors."""

from collections.abc import Sequence

from wardlink_server.report.blocks import Section, Table, Text

_ITEMS: tuple[tuple[str, tuple[str, ...], str], ...] = (
    ("Title", (), "all"),
    ("Abstract", (), "all"),
    ("Background", (), "all"),
    ("Objectives", (), "all"),
    ("Data", ("Cohort",), "sources and dates"),
    ("Participants", ("Cohort", "Methods"), "setting and treatments"),
    ("Data preparation", ("Patient flow and data quality", "Methods"), "each hospital's own extraction"),
    ("Outcome", ("Methods",), "how it was assessed, and any blinding"),
    ("Predictors", ("Methods", "What images add"), "why they were chosen, and how they were measured"),
    ("Sample size", ("Cohort",), "why it is enough"),
    ("Missing data", ("Cohort", "Methods"), ""),
    ("Analytical methods", ("Methods", "The model"), ""),
    ("Class imbalance", ("Methods",), ""),
    ("Fairness", ("Subgroups",), "which groups matter, and why"),
    ("Model output", ("Methods", "Performance"), ""),
    ("Training versus evaluation", ("Cohort",), "differences in setting"),
    ("Ethical approval", (), "all"),
    ("Open science", ("What left each hospital",), "funding, interests, protocol, registration and sharing"),
    ("Patient and public involvement", (), "all"),
    ("Participants: results", ("Patient flow and data quality", "Cohort", "Survival"), ""),
    ("Model development", ("Cohort", "The model"), ""),
    ("Model specification", ("The model", "Adjusted ratios"), "how others can get the model file"),
    ("Model performance", ("Performance", "Hospital by hospital", "Subgroups"), ""),
    ("Model updating", (), "any recalibration"),
    ("Interpretation", (), "all"),
    ("Limitations", (), "all"),
    ("Usability in current care", (), "all"),
)


def tripod_section(present: Sequence[Section]) -> Section:
    titles = {section.title for section in present}
    rows = []
    for item, (topic, places, rest) in enumerate(_ITEMS, 1):
        found = [place for place in places if place in titles]
        rows.append([str(item), topic, "; ".join(found), rest if found or not places else "all"])
    header = ["Item", "Topic", "In this report", "The authors add"]
    text = "An aid to completing the checklist, which it does not replace."
    return Section("TRIPOD+AI index", [Text(text), Table("TRIPOD+AI items", header, rows, "", range(4), folded=True)])
