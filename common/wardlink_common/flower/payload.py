"""Wardlink's message as one bytes value in a Flower message."""

from flwr.app import ConfigRecord, Message, RecordDict

MESSAGE_TYPE = "query"
WHICH_SITE = b""
"""Asks a stock SuperNode for the key of the site that it serves."""


def wrap(payload: bytes) -> RecordDict:
    return RecordDict({"wardlink": ConfigRecord({"payload": payload})})


def unwrap(message: Message) -> bytes:
    """Empty for a message of any other shape."""
    record = message.content.config_records.get("wardlink") if message.has_content() else None
    payload = None if record is None else record.get("payload")
    return payload if isinstance(payload, bytes) else b""
