"""The approval sheet. What it says of the answers comes from the site's own code, never from the coordinator."""

import inspect
import textwrap
from collections import Counter
from collections.abc import Iterator

import tomli_w

from wardlink_client.answers import ANSWERS
from wardlink_client.station.dossier import Approval
from wardlink_client.station.home import SiteHome
from wardlink_common.enrolment.identity import fingerprint
from wardlink_common.enrolment.proposal import TASKS, Proposal, printable
from wardlink_common.questions.base import Release
from wardlink_common.study import Study
from wardlink_common.terms import study_terms

WIDTH = 110
_NOT_PROMISED = (
    "This is not differential privacy. Sums and fitted models carry information about patients.",
    "Leaving one site out, in this study or by running it again without that site, reveals its sums by subtraction.",
    "With two sites, each can work out the other's sums.",
    "Approval bounds what is asked. It cannot prove that the model parameters in a question are honest.",
)


def sheet(proposal: Proposal, approval: Approval, home: SiteHome) -> str:
    study, site = proposal.study, home.settings.name
    definition = study.model_dump(mode="json", exclude_defaults=True, by_alias=True, context={"for_reading": True})
    parts = {
        f"APPROVAL OF THE STUDY '{proposal.name}' AT THE SITE '{site}'": _particulars(proposal, approval),
        "THE STUDY FILE (every key that differs from its default)": tomli_w.dumps(definition).split("\n"),
        "DATA USED": _data(study, approval),
        "WHAT WILL LEAVE THIS SITE": _leaving(proposal, approval),
        "WHAT IS NOT PROMISED": (f"- {sentence}" for sentence in _NOT_PROMISED),
        "PARTIES (compare each fingerprint with its owner, by telephone or in person)": _parties(proposal, home),
        "TAKE CARE": _cautions(proposal, approval),
    }
    lines = []
    for heading, part in parts.items():
        body = [
            wrapped
            for line in part
            for wrapped in textwrap.wrap(printable(line), WIDTH, initial_indent="  ", subsequent_indent=" " * 8)
        ]
        lines += [printable(heading), *body, ""] if body else []
    return "\n".join([*lines, f"Approval id: {approval.id}", ""])


def _particulars(proposal: Proposal, approval: Approval) -> Iterator[str]:
    rows = {
        "Task": TASKS[proposal.task] + (f", stated to have the SHA-256 {proposal.model}" if proposal.model else ""),
        "Purpose": approval.purpose,
        "Investigator": approval.investigator,
        "Ethics reference": approval.ethics,
        "Approver": f"{approval.approver}, at {approval.time[:16].replace('T', ' ')} UTC",
        "Valid through": f"{approval.expires}, unless it is withdrawn with `wardlink site withdraw`",
        "Proposal id": proposal.id,
        "Software": f"Wardlink {proposal.version}, as installed here. No code is sent to this site.",
    }
    return (f"{label + ':':<18}{text or '(not stated)'}" for label, text in rows.items())


def _data(study: Study, approval: Approval) -> Iterator[str]:
    yield f"A snapshot of {approval.patients} patients from {approval.table}. Later changes to the table are not seen."
    yield from (f"  - {what}: {count}" for what, count in approval.tallies.items())
    if study.segmenter:
        yield "The scans and their labels are not copied. They must stay unchanged until the study ends."
    if study.rows_per_patient > 1:
        yield f"A patient has up to {study.rows_per_patient} rows; the noise is sized for all of them."
    yield f"Identifier, which never leaves: {study.id}"
    outcome = [column for column in (study.outcome.event, study.outcome.time, study.outcome.start) if column]
    inputs = [*study.inputs, *study.include, *(name for rule in study.derived.values() for name in rule.inputs)]
    singles = study.earliest_by, study.outcome.prediction_time, study.comorbidities and study.comorbidities.codes
    inputs += [name for name in singles if isinstance(name, str)]
    others = [name for name in dict.fromkeys([*inputs, *study.extra_columns()]) if name not in study.features]
    read = {
        "Outcome": outcome,
        "Features": list(study.features),
        "Time series": list(study.series),
        "Also read": others,
    }
    for label, columns in read.items():
        if columns:
            yield f"{label}: {', '.join(columns)}"
    for group, count in Counter(
        term.group for term in study_terms(study) if term.feature not in study.features
    ).items():
        yield f"Computed at this site: {count} features in the group '{group}'"


def _leaving(proposal: Proposal, approval: Approval) -> Iterator[str]:
    yield "No row, identifier, path, image, event time, minimum, maximum or error text leaves."
    yield (
        "By name: this site's version and minimums, its numbers of patients and rows, and about how much was left out."
    )
    yield (
        f"Then answers to at most {proposal.rounds} rounds of questions, of the kinds below and no other. Each is put "
        "in the ledger first. 'Masked' means that the coordinator sees only the total over sites. The minimums are "
        f"{approval.policy.min_patients} patients and {approval.policy.min_events} events."
    )
    for release in Release:
        if kinds := [kind for kind in ANSWERS if kind.release is release and kind.__name__ in proposal.kinds]:
            yield f"As {release.value}:"
            for kind in kinds:
                yield f"  - {kind.__name__}: {(inspect.getdoc(kind) or '').splitlines()[0]}"


def _parties(proposal: Proposal, home: SiteHome) -> Iterator[str]:
    invite, site = home.invite, home.settings.name
    yield f"{invite.fingerprint}  the coordinator, at {invite.address}"
    for name, key in proposal.roster.items():
        external = " (tests only)" if name not in proposal.study.training_sites(tuple(proposal.roster)) else ""
        yield f"{fingerprint(key)}  {name}{' (this site)' if name == site else ''}{external}"


def _cautions(proposal: Proposal, approval: Approval) -> Iterator[str]:
    training = proposal.study.training_sites(tuple(proposal.roster))
    if len(training) == 1:
        yield f"Only '{training[0]}' trains, so its sums are not masked: the coordinator sees them as they are."
    if len(training) == 2:
        yield "Only two sites train, so either one, given the totals, can work out the other's sums."
    yield from approval.small_differences
    if approval.small_differences:
        yield "Whoever holds both runs' exact sums can subtract them, and may learn those patients' values."
