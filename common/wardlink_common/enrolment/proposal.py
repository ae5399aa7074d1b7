"""A study as it is put to the sites: all that decides what they will be asked."""

import hashlib
import json
from functools import cached_property
from typing import Literal

from pydantic import Field

from wardlink_common.enrolment.documents import SiteName
from wardlink_common.enrolment.identity import PublicKey
from wardlink_common.enrolment.stored import Stored
from wardlink_common.study import Study, load_study

TaskName = Literal["fit", "validate", "feasibility", "segmenter"]
TASKS: dict[TaskName, str] = {
    "fit": "fit a model and test it",
    "validate": "test a saved model",
    "feasibility": "count patients and check the data; no model is fitted",
    "segmenter": "train a network that outlines images",
}
SHORT_ID = 12


class Proposal(Stored):
    name: str
    version: str
    task: TaskName
    seed: int
    rounds: int = Field(ge=1)
    """The most rounds of questions that a site will answer under one approval."""
    kinds: tuple[str, ...]
    """The kinds of question that may be asked."""
    purpose: str = ""
    investigator: str = ""
    ethics: str = ""
    model: str = ""
    """The SHA-256 of the model file that is to be tested."""
    coordinator: PublicKey
    roster: dict[SiteName, PublicKey] = Field(min_length=1)
    definition: str
    """The study as JSON text, so that a site with another version can still read the rest."""

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()

    @cached_property
    def study(self) -> Study:
        return load_study(json.loads(self.definition))

    @property
    def title(self) -> str:
        return f"{printable(self.name)} ({self.id[:SHORT_ID]})"


def printable(text: str) -> str:
    """Another party's text, unable to start a line or steer a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
