"""The messages of a run: a greeting, then rounds of questions."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field

from wardlink_common.policy import Policy
from wardlink_common.questions.base import Question
from wardlink_common.records import Record, Shared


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
    """What reading the table left out or changed: a fixed description, and how often."""
    mask_key: str = ""


class MaskKeys(Shared):
    by_site: dict[str, str]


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


Reason = Literal["malformed", "no run", "not allowed", "out of range", "internal"]
EXPLANATIONS: dict[Reason, str] = {
    "malformed": "could not read the coordinator's message",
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
