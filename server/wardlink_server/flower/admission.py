"""Who may use the public port."""

import datetime
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from flwr.common.constant import TIMESTAMP_HEADER
from flwr.supercore.constant import (
    FLEET_HTTP_PUBLIC_KEY_HEADER,
    FLEET_HTTP_SIGNATURE_HEADER,
    MAX_TIMESTAMP_DIFF_SECONDS,
    MIN_TIMESTAMP_DIFF_SECONDS,
)

from wardlink_common.enrolment.documents import Card
from wardlink_common.enrolment.identity import SCHEME, public_key, public_pem
from wardlink_server.coordinator.home import CoordinatorHome

Headers = Mapping[bytes, bytes]


class Admission:
    """Follows the coordinator's folder, so that adding or removing a site takes effect at its next request."""

    def __init__(self, home: CoordinatorHome, register: Callable[[bytes], int]) -> None:
        """`register` gives the SuperLink's node for a PEM public key."""
        self._home, self._register = home, register
        self._files: set[Path] = set()
        self._sites: dict[bytes, tuple[Card, int]] = {}

    def claimed_site(self, headers: Headers) -> tuple[Card, int] | None:
        """The enrolled site whose key a request names, and its node."""
        claim = headers.get(FLEET_HTTP_PUBLIC_KEY_HEADER.encode(), b"")
        if claim not in self._sites or not self._home.card_file(self._sites[claim][0]).exists():
            files = set(self._home.sites_folder.glob("*.pub"))
            if files != self._files:
                cards = {public_pem(card.key): card for card in self._home.sites().values()}
                self._sites = {b64encode(key): (card, self._register(key)) for key, card in cards.items()}
                self._files = files
        return self._sites.get(claim)


def holds_key(card: Card, headers: Headers) -> bool:
    """The SuperLink checks the same signed time, but only after it has read the request's whole body."""
    try:
        signed, signature = headers[TIMESTAMP_HEADER.encode()], headers[FLEET_HTTP_SIGNATURE_HEADER.encode()]
        age = datetime.datetime.now(datetime.UTC) - datetime.datetime.fromisoformat(signed.decode())
        public_key(card.key).verify(b64decode(signature), signed, SCHEME)
    except (InvalidSignature, KeyError, TypeError, ValueError):
        return False
    return bool(MIN_TIMESTAMP_DIFF_SECONDS < age.total_seconds() < MAX_TIMESTAMP_DIFF_SECONDS)
