"""The ledger in words."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from wardlink_client.station.ledger import Entry, Ledger
from wardlink_common.enrolment.proposal import SHORT_ID, printable
from wardlink_common.errors import WardlinkError
from wardlink_common.protocol.sealing import split_sealed
from wardlink_common.protocol.wire import unpack
from wardlink_common.records import flatten_record

SENT = "sent"


def summary(ledger: Ledger) -> Iterator[str]:
    by_study: dict[str, list[Entry]] = defaultdict(list)
    for entry in ledger.entries():
        title = f"{entry['study']} ({entry['proposal'][:SHORT_ID]})" if entry["proposal"] else "Outside any study"
        by_study[title].append(entry)
    for title, entries in by_study.items():
        yield printable(title)
        yield from (f"  {line(entry)}" for entry in entries if entry["event"] != SENT)
        if sent := [entry for entry in entries if entry["event"] == SENT]:
            size = sum(entry["bytes"] for entry in sent)
            yield f"  Sent {len(sent)} messages, {size:,} bytes, from {sent[0]['time']} to {sent[-1]['time']}"
            messages, answers = Counter(_message(entry) for entry in sent), Counter[str]()
            for entry in sent:
                answers.update(entry["details"].get("kinds", {}))
            yield f"  Messages: {_counts(messages)}"
            if answers:
                yield f"  Answers by kind: {_counts(answers)}"
        yield ""


def line(entry: Entry) -> str:
    details = entry["details"]
    if entry["event"] == SENT:
        what = f"{_message(entry)}, {entry['bytes']:,} bytes. {_counts(details.get('kinds', {}))}"
    else:
        what = "; ".join(f"{key}: {value}" for key, value in details.items() if value)
    return printable(f"{entry['number']:>5}  {entry['time']}  {entry['event']}  {what}").rstrip()


def show(ledger: Ledger, number: int) -> str:
    """An entry with its content: a sheet as it was approved, or a message as it was sent."""
    entry = next((entry for entry in ledger.entries() if entry["number"] == number), None)
    if entry is None:
        raise WardlinkError(f"The ledger has no entry {number}.")
    content = ledger.content(entry)
    if entry["event"] != SENT:
        return f"{line(entry)}\n{content.decode()}"
    message = flatten_record(unpack(split_sealed(content)[2]), np.ndarray.tolist, lambda part: part.digest)
    return f"{line(entry)}\n{json.dumps(message)}"


def _message(entry: Entry) -> str:
    details = entry["details"]
    return f"{details['message']} ({details['says']})" if details.get("says") else str(details["message"])


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} x {count}" for name, count in counts.items())
