"""Pairwise masks that cancel exactly in the sum over sites.

Two partners agree a secret by X25519. From it, HKDF and ChaCha20 give both the same random integers,
which one adds and the other subtracts, modulo the integers' width.
"""

from collections.abc import Mapping
from typing import Any

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from numpy.typing import NDArray

from wardlink_common.keystream import keystream

PARTNERS_EACH_WAY = 4


def partners(site: str, contributors: tuple[str, ...]) -> list[str]:
    """The site's nearest neighbours, at most eight, on the ring of contributors."""
    place = contributors.index(site)
    steps = range(-PARTNERS_EACH_WAY, PARTNERS_EACH_WAY + 1)
    return sorted({contributors[(place + step) % len(contributors)] for step in steps} - {site})


class Masker:
    """One site's masks for one run. Its key is new at each greeting, and never written to disk."""

    @staticmethod
    def new_secret() -> str:
        return X25519PrivateKey.generate().private_bytes_raw().hex()

    def __init__(self, site: str, run: str, secret: str) -> None:
        self._site, self._run = site, run
        self._key = X25519PrivateKey.from_private_bytes(bytes.fromhex(secret))
        self._secrets: dict[str, bytes] = {}
        self.public_key = self._key.public_key().public_bytes_raw().hex()

    def mask(self, values: NDArray[Any], contributors: tuple[str, ...], keys: Mapping[str, str], use: str) -> None:
        """Mask flat integers in place. `use` must name these very values, and be the same at every site."""
        for partner in partners(self._site, contributors):
            key = HKDF(hashes.SHA256(), 32, self._run.encode(), use.encode()).derive(self._secret(keys[partner]))
            stream = keystream(key, len(values), values.dtype)
            if self._site < partner:
                values += stream
            else:
                values -= stream

    def _secret(self, public_key: str) -> bytes:
        if public_key not in self._secrets:
            partner = X25519PublicKey.from_public_bytes(bytes.fromhex(public_key))
            self._secrets[public_key] = self._key.exchange(partner)
        return self._secrets[public_key]
