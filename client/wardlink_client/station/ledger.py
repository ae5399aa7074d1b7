"""The append-only record of all that left a site, and of what its staff decided.

entries.jsonl has one entry a line, each holding the hash of the one before. contents.bin has the bytes that
the entries speak of: each message exactly as it was sent, and each approval sheet.
"""

import datetime
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from wardlink_common.enrolment.proposal import Proposal
from wardlink_common.enrolment.stored import OWNER_ONLY
from wardlink_common.errors import WardlinkError

FORMAT = 1
Entry = dict[str, Any]
_BEFORE_FIRST: Entry = {"number": 0, "hash": ""}
_private = partial(os.open, mode=OWNER_ONLY)


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.entries_file, self.contents_file = folder / "entries.jsonl", folder / "contents.bin"

    def append(
        self,
        event: str,
        proposal: Proposal | None = None,
        details: Mapping[str, object] | None = None,
        content: bytes = b"",
    ) -> None:
        """Returns only once the entry is on disk."""
        self.folder.mkdir(0o700, exist_ok=True)
        with FileLock(self.folder / "lock"):
            last = self._last()
            entry = {
                "format": FORMAT,
                "number": last["number"] + 1,
                "time": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
                "event": event,
                "study": proposal.name if proposal else "",
                "proposal": proposal.id if proposal else "",
                "details": dict(details or {}),
                "offset": _append(self.contents_file, content),
                "bytes": len(content),
                "sha256": hashlib.sha256(content).hexdigest(),
                "previous": last["hash"],
            }
            _append(self.entries_file, json.dumps(entry | {"hash": _hash(entry)}).encode() + b"\n")

    def entries(self) -> Iterator[Entry]:
        """In order. Raises at the first that breaks the chain."""
        if not self.entries_file.exists():
            return
        last = _BEFORE_FIRST
        with self.entries_file.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):  # cut short by a crash, so its message was never sent
                    return
                entry = self._parse(line, f"entry {number}")
                if (entry["number"], entry["previous"]) != (number, last["hash"]):
                    raise self._broken(f"entry {number} does not follow the one before it")
                yield (last := entry)

    def content(self, entry: Entry) -> bytes:
        try:
            with self.contents_file.open("rb") as file:
                file.seek(entry["offset"])
                content = file.read(entry["bytes"])
        except OSError as error:
            raise self._broken(f"{self.contents_file.name} cannot be read") from error
        if hashlib.sha256(content).hexdigest() != entry["sha256"]:
            raise self._broken(f"the content of entry {entry['number']} was changed")
        return content

    def verify(self, noted_head: str | None = None) -> Entry:
        """The last entry. Only a hash that was noted elsewhere can show that the end was cut off or all rewritten."""
        last, found = _BEFORE_FIRST, noted_head is None
        for last in self.entries():
            self.content(last)
            found = found or last["hash"] == noted_head
        if not found:
            raise self._broken("no entry has the hash that you noted")
        return last

    def _last(self) -> Entry:
        if not self.entries_file.exists():
            return _BEFORE_FIRST
        with self.entries_file.open("r+b") as file:
            size, reach = file.seek(0, os.SEEK_END), 2**12
            while True:
                file.seek(max(0, size - reach))
                *lines, torn = file.read().split(b"\n")
                if len(lines) > 1 or reach >= size:
                    break
                reach *= 4
            if torn:
                file.truncate(size - len(torn))
        return self._parse(lines[-1], "the last entry") if lines else _BEFORE_FIRST

    def _parse(self, line: bytes, place: str) -> Entry:
        try:
            entry: Entry = json.loads(line)
            if entry["format"] != FORMAT:
                raise WardlinkError(f"The ledger {self.folder} has format {entry['format']}. Upgrade Wardlink.")
            if entry["hash"] == _hash(entry):
                return entry
        except (KeyError, TypeError, ValueError):
            pass
        raise self._broken(f"{place} was changed")

    def _broken(self, how: str) -> WardlinkError:
        return WardlinkError(f"The ledger {self.folder} is not intact: {how}.")


def _hash(entry: Entry) -> str:
    return hashlib.sha256(json.dumps(entry | {"hash": None}, sort_keys=True).encode()).hexdigest()


def _append(path: Path, content: bytes) -> int:
    """Where the content starts."""
    with open(path, "ab", opener=_private) as file:
        offset = file.tell()
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return offset
