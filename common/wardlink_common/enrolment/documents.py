"""The two files that the parties exchange once. Neither holds a secret."""

import ipaddress
import re
from contextlib import suppress
from typing import Annotated

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from pydantic import AfterValidator, Field

from wardlink_common.enrolment.identity import PublicKey, fingerprint
from wardlink_common.enrolment.stored import Stored


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,62}", name):
        raise ValueError("a site's name takes up to 63 letters, digits, '.', '-' and '_', and starts with none of '.-'")
    return name


def _check_host(host: str) -> str:
    with suppress(ValueError):
        if not ipaddress.ip_address(host).is_unspecified:
            return host
    if host == "0.0.0.0" or not re.fullmatch(r"[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*", host):
        raise ValueError("give the name or address at which sites reach the coordinator, without https:// or a port")
    return host


def _check_certificate(text: str) -> str:
    try:
        return x509.load_pem_x509_certificate(text.encode()).public_bytes(Encoding.PEM).decode()
    except ValueError:
        raise ValueError("this is not a whole certificate. Ask for the file again") from None


SiteName = Annotated[str, AfterValidator(_check_name)]


class Invite(Stored):
    """invite.toml: where the coordinator is, and how a site recognises it."""

    host: Annotated[str, AfterValidator(_check_host)]
    port: int = Field(ge=1, le=65535)
    coordinator: PublicKey
    authority: Annotated[str, AfterValidator(_check_certificate)]

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.coordinator + self.authority)


class Card(Stored):
    """NAME.pub: a site's name and public key."""

    name: SiteName
    key: PublicKey

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.key)
