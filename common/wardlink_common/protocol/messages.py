"""The messages of a run: a proposal, a greeting, then rounds of questions."""

import hashlib
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field

from wardlink_common.policy import Policy
from wardlink_common.questions.base import Question
from wardlink_common.records import Record, Shared

LARGEST_MESSAGE = 2**28
"""In bytes."""


class Enquiry(Record):
    """Asks how a proposal stands. It brings the proposal only to a site that has said it does not know it."""

    proposal: str = ""


State = Literal["unknown", "pending", "approved", "expired", "withdrawn"]


class Standing(Record):
    version: str
    state: State


class Hello(Record):
    """Opens a run. `sites` is the whole roster, in order."""

    run: str
    sites: tuple[str, ...]


class Welcome(Record):
    """All that a site says about itself outside its answers."""

    version: str
    policy: Policy
    patients: int
    rows: int
    tallies: dict[str, int]
    """What reading the table left out or changed: a fixed description, and roughly how often."""
    period_rows: tuple[int, int] | None = None
    """In a temporal validation: the rows before the test period, and in it."""
    snapshot: str = ""
    """Changes when the site's data do. It is keyed with the site's secret, so it says nothing of them."""
    mask_key: str = ""
    mask_signature: str = ""


class MaskKeys(Shared):
    by_site: dict[str, str]
    signatures: dict[str, str] = Field(default_factory=dict)


def questions_digest(questions: Sequence[Question]) -> str:
    """Equal for a round that is asked again, with whatever keys."""
    return hashlib.sha256(" ".join(question.digest for question in questions).encode()).hexdigest()


class Round(Record):
    number: int = Field(ge=1)
    attempt: int = Field(default=0, ge=0)
    keys: MaskKeys
    questions: tuple[Question, ...]


class Answers(Record):
    """One flat integer array for each of the site's bundles, in order."""

    arrays: tuple[np.ndarray[Any, Any], ...]


class Resend(Record):
    """The site no longer holds a shared part that the round names."""


Reason = Literal[
    "malformed",
    "too large",
    "unsigned",
    "version",
    "not approved",
    "expired",
    "withdrawn",
    "snapshot",
    "budget",
    "ledger",
    "no run",
    "not allowed",
    "out of range",
    "internal",
]
EXPLANATIONS: dict[Reason, str] = {
    "malformed": "could not read the coordinator's message",
    "too large": f"met a message above the limit of {LARGEST_MESSAGE >> 20} MB",
    "unsigned": "does not know this coordinator's signature; it needs the current invite.toml",
    "version": "now runs another version of Wardlink than the one that began the run",
    "not approved": "has not approved this study",
    "expired": "approved this study, but the approval has expired",
    "withdrawn": "has withdrawn from this study",
    "snapshot": "no longer has the snapshot of its data that the run began with",
    "budget": "has answered as many rounds as it approved",
    "ledger": "cannot write to its ledger, and so sends nothing",
    "no run": "has no open run; it may have been restarted",
    "not allowed": "refused a question that its rules do not allow",
    "out of range": "computed a sum that is too large to send",
    "internal": "failed; the details are in its own log",
}


class Refusal(Record):
    """A reason from a fixed list: an exception's text could quote a patient's data."""

    reason: Reason


class Bundle(Record):
    """Questions whose answers travel as one array: they have the same contributors, width and masking."""

    sites: tuple[str, ...]
    bits: int
    named: bool
    positions: tuple[int, ...]


def bundle_questions(questions: Sequence[Question]) -> list[Bundle]:
    positions: dict[tuple[tuple[str, ...], int, bool], list[int]] = {}
    for position, question in enumerate(questions):
        key = (question.rows.sites, question.layout().bits, question.release.named)
        positions.setdefault(key, []).append(position)
    return [
        Bundle(sites=sites, bits=bits, named=named, positions=tuple(members))
        for (sites, bits, named), members in positions.items()
    ]
