"""Wardlink's message as one bytes value: each further object in a Flower message costs an HTTP request."""

from flwr.app import ConfigRecord, Message, RecordDict

MESSAGE_TYPE = "query"
POLL_SECONDS = 0.01


def wrap(payload: bytes) -> RecordDict:
    return RecordDict({"wardlink": ConfigRecord({"payload": payload})})


def unwrap(message: Message) -> bytes:
    """Empty for a message of any other shape, which the reader then finds malformed."""
    record = message.content.config_records.get("wardlink") if message.has_content() else None
    payload = None if record is None else record.get("payload")
    return payload if isinstance(payload, bytes) else b""
