"""Signed messages. A party checks the signature before it parses anything.

A sealed message is its subject (32 bytes), the signature's length (1 byte), the signature, and the body.
A request's subject is its proposal's id. A reply's is the hash of its request, so it cannot answer another.
"""

import hashlib
from typing import Literal

from wardlink_common.enrolment.identity import Identity, signed_by
from wardlink_common.errors import ProtocolError

Direction = Literal["request", "reply"]
SEAL_BYTES = 33 + 255
"""At most."""


def seal(sender: Identity, direction: Direction, subject: str, body: bytes) -> bytes:
    signature = sender.sign(f"{direction} {subject}", body)
    return b"".join([bytes.fromhex(subject), bytes([len(signature)]), signature, body])


def split_sealed(message: bytes) -> tuple[str, bytes, bytes]:
    """The subject, the signature and the body, unchecked."""
    end = 33 + int.from_bytes(message[32:33])
    return message[:32].hex(), message[33:end], message[end:]


def unseal(sender: str, direction: Direction, message: bytes) -> tuple[str, bytes]:
    """The subject and the body."""
    subject, signature, body = split_sealed(message)
    if not signed_by(sender, signature, f"{direction} {subject}", body):
        raise ProtocolError("The message does not bear its sender's signature.")
    return subject, body


def reply_subject(request: bytes) -> str:
    return hashlib.sha256(request).hexdigest()
