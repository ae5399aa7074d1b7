"""The coordinator's folder: its keys, its certificates and the enrolled sites."""

import datetime
import os
from pathlib import Path
from typing import Self

from wardlink_common.enrolment.documents import Card, Invite
from wardlink_common.enrolment.identity import Identity
from wardlink_common.enrolment.stored import OWNER_ONLY, TO_BE_SENT, Stored, make_private_folder, sole_user
from wardlink_common.errors import WardlinkError
from wardlink_common.files import write_atomically
from wardlink_common.study.section import parse_section, suggestion
from wardlink_server.certificates import Credential, new_authority, new_server_credential

AUTHORITY_DAYS = 3650
CERTIFICATE_DAYS = 90
RENEWAL = datetime.timedelta(days=30)


class CoordinatorKeys(Stored):
    identity: str
    authority: str


class Door(Stored):
    """How `wardlink run` reaches the running server: a loopback port, and the token that it demands."""

    port: int
    token: str


class CoordinatorHome:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.invite_file, self.keys_file = folder / "invite.toml", folder / "keys.toml"
        self.certificate_file, self.sites_folder = folder / "server.pem", folder / "sites"
        self.door_file, self.server_lock, self.runs = folder / "door.toml", folder / "server.lock", folder / "runs"

    @classmethod
    def create(cls, folder: Path, host: str, port: int) -> Self:
        home = cls(folder)
        files = home._new_keys(host, port)
        make_private_folder(folder, list(files))
        home._write(files)
        return home

    @classmethod
    def open(cls, folder: Path) -> Self:
        home = cls(folder)
        if not os.access(home.keys_file, os.R_OK) or not home.invite_file.exists() or (folder / "site.toml").exists():
            raise WardlinkError(
                f"{folder} is not a coordinator's folder, or this user may not read it. "
                "Make one with `wardlink server init`."
            )
        return home

    @property
    def invite(self) -> Invite:
        return Invite.load(self.invite_file)

    @property
    def identity(self) -> Identity:
        return Identity(CoordinatorKeys.load(self.keys_file).identity)

    @property
    def lasting_files(self) -> list[Path]:
        return [self.keys_file, self.invite_file, *self.sites_folder.glob("*.pub")]

    def rotate(self) -> None:
        invite = self.invite
        with sole_user(self.server_lock, "Stop the server first."):
            self._write(self._new_keys(invite.host, invite.port))

    def _write(self, files: dict[Path, bytes]) -> None:
        write_atomically(files, OWNER_ONLY)
        self.invite_file.chmod(TO_BE_SENT)

    def _new_keys(self, host: str, port: int) -> dict[Path, bytes]:
        identity, authority = Identity(), new_authority(AUTHORITY_DAYS)
        public = {"coordinator": identity.public, "authority": authority.certificate_pem.decode()}
        invite = parse_section(Invite, {"host": host, "port": port, **public}, "")
        return {
            self.keys_file: CoordinatorKeys(identity=identity.private, authority=authority.pem.decode()).toml(),
            self.invite_file: invite.toml(),
            self.certificate_file: new_server_credential(authority, [host], CERTIFICATE_DAYS).pem,
        }

    def certificate_end(self) -> datetime.datetime:
        return Credential.from_pem(self.certificate_file.read_bytes()).certificate.not_valid_after_utc

    def renew(self) -> None:
        authority = Credential.from_pem(CoordinatorKeys.load(self.keys_file).authority.encode())
        renewed = new_server_credential(authority, [self.invite.host], CERTIFICATE_DAYS)
        write_atomically({self.certificate_file: renewed.pem}, OWNER_ONLY)

    def renew_if_due(self) -> None:
        if not self.certificate_file.exists() or self.certificate_end() < datetime.datetime.now(datetime.UTC) + RENEWAL:
            self.renew()

    def sites(self) -> dict[str, Card]:
        """In order of name."""
        cards = map(Card.load, self.sites_folder.glob("*.pub"))
        return {card.name: card for card in sorted(cards, key=lambda card: card.name)}

    def site(self, name: str) -> Card:
        sites = self.sites()
        if name not in sites:
            raise WardlinkError(f"No site named '{name}' is enrolled.{suggestion(name, list(sites))}")
        return sites[name]

    def card_file(self, card: Card) -> Path:
        """Named by the key too, so that a file's being there shows that key to be enrolled."""
        return self.sites_folder / f"{card.name}.{card.key[-16:]}.pub"

    def add(self, card: Card, replace: bool = False) -> None:
        sites = self.sites()
        for other in sites.values():
            if other.key == card.key and other.name != card.name:
                raise WardlinkError(f"This key is already enrolled, as '{other.name}'.")
        if sites.get(card.name, card) != card:
            if not replace:
                raise WardlinkError(f"'{card.name}' is enrolled with another key. If it has a new one, add --replace.")
            self.remove(card.name)
        card.save(self.card_file(card))

    def remove(self, name: str) -> None:
        self.card_file(self.site(name)).unlink()
