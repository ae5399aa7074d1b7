"""Flower messages that carry their content with them.

Flower's own clients push and pull each message as three stored objects, at an HTTP request each. The
SuperLink just as well relays content that is left inside the message, which takes one request a side.
"""

import secrets

from flwr.common.serde import recorddict_to_proto
from flwr.proto.message_pb2 import Message, Metadata, ObjectTree

from wardlink_common.flower.payload import MESSAGE_TYPE, wrap


def inline_message(payload: bytes, metadata: Metadata) -> tuple[Message, ObjectTree]:
    """The SuperLink insists on a tree of objects. This one is only a name, and is dropped with its run."""
    metadata.message_id, metadata.message_type = secrets.token_hex(32), MESSAGE_TYPE
    return Message(metadata=metadata, content=recorddict_to_proto(wrap(payload))), ObjectTree(
        object_id=metadata.message_id
    )


def inline_payload(message: Message) -> bytes:
    """Empty for a message of any other shape."""
    records = (item.config_record for item in message.content.items if item.key == "wardlink")
    return next((item.value.bytes for record in records for item in record.items if item.key == "payload"), b"")
