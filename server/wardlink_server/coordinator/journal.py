"""The totals that a run has had so far.

A study is a pure function of its proposal and its totals. To resume, it is run again from the start, and the
journal answers for as long as the questions have the hashes that they had before.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from wardlink_common.enrolment.stored import OWNER_ONLY
from wardlink_common.errors import WardlinkError
from wardlink_common.federation import Reply
from wardlink_common.files import write_atomically
from wardlink_common.protocol.messages import Welcome, questions_digest
from wardlink_common.protocol.wire import pack, unpack
from wardlink_common.questions.base import Question
from wardlink_common.records import Record
from wardlink_common.version import VERSION
from wardlink_server.message_link import MessageLink, decode

_HEADING = "wardlink journal"
_AFRESH = "Add --restart to discard it and begin again."


class JournalOpening(Record):
    proposal: str
    welcomes: dict[str, Welcome]


class JournalRound(Record):
    questions: str
    totals: tuple[np.ndarray[Any, Any], ...]
    sent: dict[str, int]
    received: dict[str, int]


class Journal:
    """A line that names the version, then records, each after its length and its hash."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def opening(self) -> JournalOpening | None:
        if not self.path.exists():
            return None
        opening = next(self.records(), None)
        if not isinstance(opening, JournalOpening):
            raise WardlinkError(f"The journal {self.path} is damaged. {_AFRESH}")
        return opening

    def begin(self, opening: JournalOpening) -> None:
        write_atomically({self.path: f"{_HEADING} {VERSION}\n".encode() + _framed(opening)}, OWNER_ONLY)

    def append(self, record: JournalRound) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(_framed(record))
        except OSError as error:
            raise WardlinkError(f"Cannot write {self.path}: {error.strerror}. Run again to resume.") from error

    def records(self) -> Iterator[Record]:
        """A damaged end is cut off: those rounds are asked again, and give the same totals."""
        size = self.path.stat().st_size
        with self.path.open("r+b") as file:
            heading, _, version = file.readline(200).decode(errors="replace").strip().rpartition(" ")
            if heading != _HEADING:
                return
            if version != VERSION:
                raise WardlinkError(
                    f"The run in {self.path.parent} began under Wardlink {version}, and only that version can resume "
                    f"it; this is {VERSION}. {_AFRESH}"
                )
            while (start := file.tell()) < size:
                length, expected = int.from_bytes(file.read(8)), file.read(32)
                content = file.read(min(length, size))
                if hashlib.sha256(content).digest() != expected:
                    file.truncate(start)
                    return
                yield unpack(content)


def _framed(record: Record) -> bytes:
    content = pack(record)
    return len(content).to_bytes(8) + hashlib.sha256(content).digest() + content


class JournalledLink:
    def __init__(self, link: MessageLink, journal: Journal, proposal_id: str) -> None:
        self._link, self._journal, self._proposal_id = link, journal, proposal_id
        self._past: Iterator[Record] = iter(())
        self.sent: Counter[str] = link.sent
        self.received: Counter[str] = link.received

    def greet(self) -> dict[str, Welcome]:
        """A resumed run greets too: it needs new masks, and every site must still have the same snapshot."""
        if self._journal.path.exists():
            self._past = self._journal.records()
            self._link.welcomes = dict(cast(JournalOpening, next(self._past)).welcomes)
            return self._link.greet()
        welcomes = self._link.greet()
        self._journal.begin(JournalOpening(proposal=self._proposal_id, welcomes=welcomes))
        return welcomes

    def ask(self, questions: Sequence[Question]) -> Sequence[Reply]:
        asked, past = questions_digest(questions), cast(JournalRound | None, next(self._past, None))
        if past is None:
            sent, received = self.sent.copy(), self.received.copy()
            totals = self._link.totals(questions)
            traffic = {"sent": dict(self.sent - sent), "received": dict(self.received - received)}
            self._journal.append(JournalRound(questions=asked, totals=totals, **traffic))
            return decode(questions, totals)
        if past.questions != asked:
            raise WardlinkError(
                f"The run no longer asks what the journal {self._journal.path} answered, as can happen on another "
                f"machine or with other libraries. {_AFRESH}"
            )
        self.sent.update(past.sent)
        self.received.update(past.received)
        return decode(questions, past.totals)
