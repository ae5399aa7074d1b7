"""A party's signing key. It is ECDSA on P-384, so that a site's key also admits it to the SuperLink."""

import hashlib
from functools import lru_cache
from typing import Annotated

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from pydantic import AfterValidator

_CURVE, SCHEME = ec.SECP384R1(), ec.ECDSA(hashes.SHA256())


class Identity:
    def __init__(self, private: str | None = None) -> None:
        """The key that `private` spells, or a new one."""
        self.key = ec.derive_private_key(int(private, 16), _CURVE) if private else ec.generate_private_key(_CURVE)
        self.public = self.key.public_key().public_bytes(Encoding.X962, PublicFormat.CompressedPoint).hex()

    @property
    def private(self) -> str:
        return f"{self.key.private_numbers().private_value:096x}"

    def sign(self, purpose: str, content: bytes = b"") -> bytes:
        return self.key.sign(_statement(purpose, content), SCHEME)


def signed_by(public: str, signature: bytes, purpose: str, content: bytes = b"") -> bool:
    try:
        public_key(public).verify(signature, _statement(purpose, content), SCHEME)
    except InvalidSignature:
        return False
    return True


def public_pem(public: str) -> bytes:
    """The form by which Flower knows a node."""
    return public_key(public).public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def fingerprint(text: str) -> str:
    """128 bits of a hash, in groups that two people can compare by telephone."""
    return hashlib.sha256(text.encode()).digest()[:16].hex(" ", 2)


def _statement(purpose: str, content: bytes) -> bytes:
    """A signature made for one purpose is worthless for another, Flower's signed timestamps included."""
    return f"wardlink {purpose} {hashlib.sha256(content).hexdigest()}".encode()


@lru_cache(maxsize=1024)
def public_key(public: str) -> ec.EllipticCurvePublicKey:
    return ec.EllipticCurvePublicKey.from_encoded_point(_CURVE, bytes.fromhex(public))


def _check_public(text: str) -> str:
    try:
        return public_key(text).public_bytes(Encoding.X962, PublicFormat.CompressedPoint).hex()
    except ValueError:
        raise ValueError("this is not a whole public key. Ask for the file again") from None


PublicKey = Annotated[str, AfterValidator(_check_public)]
