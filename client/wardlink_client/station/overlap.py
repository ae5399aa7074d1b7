"""Finds earlier cohorts that are nearly a new one: subtracting two runs would expose the few patients between them.

For each approved cohort the site keeps a keyed hash of every patient's id, and one of their rows. These outlast
a purge, since the coordinator's memory does.
"""

import hashlib
import hmac
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from wardlink_client.cohort import Cohort
from wardlink_client.station.home import SiteHome
from wardlink_common.enrolment.proposal import Proposal
from wardlink_common.enrolment.stored import Stored
from wardlink_common.terms import study_terms

_HEX = 16


class Trace(Stored):
    study: str
    basis: str
    """Equal where rows can be compared: the same terms and outcome."""
    hashes: str
    """For each patient, 16 hex digits for the id and 16 for the rows."""

    @property
    def patients(self) -> dict[str, str]:
        text = self.hashes
        return {text[at : at + _HEX]: text[at + _HEX : at + 2 * _HEX] for at in range(0, len(text), 2 * _HEX)}

    def distance(self, other: "Trace") -> int:
        mine, theirs = self.patients, other.patients
        changed = sum(theirs.get(patient, rows) != rows for patient, rows in mine.items())
        return len(mine.keys() ^ theirs.keys()) + (changed if self.basis == other.basis else 0)


def trace_cohort(home: SiteHome, proposal: Proposal, cohort: Cohort) -> Trace:
    key, study = hmac.digest(home.secret, b"trace", "sha256"), proposal.study
    rows: dict[str, bytes] = defaultdict(bytes)
    for patient, row in zip(cohort.ids, np.column_stack([cohort.terms, cohort.time, cohort.event]), strict=True):
        rows[patient] += row.tobytes()
    hashes = sorted(
        "".join(hmac.digest(key, patient.encode() + more, "sha256").hex()[:_HEX] for more in (b"", b"\0" + content))
        for patient, content in rows.items()
    )
    basis = f"{[term.name for term in study_terms(study)]} {study.outcome.model_dump_json()}"
    return Trace(study=proposal.title, basis=hashlib.sha256(basis.encode()).hexdigest(), hashes="".join(hashes))


def small_differences(home: SiteHome, trace: Trace, min_patients: int) -> Iterator[str]:
    for earlier in map(Trace.load, sorted(home.folder.glob("cohorts/*.toml"))):
        if 0 < (distance := trace.distance(earlier)) < min_patients:
            yield f"This cohort differs in only {distance} patient(s) from one that was approved for {earlier.study}."


def remember(home: SiteHome, trace: Trace) -> None:
    trace.save(home.folder / "cohorts" / f"{hashlib.sha256((trace.basis + trace.hashes).encode()).hexdigest()}.toml")
