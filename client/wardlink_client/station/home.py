"""A site's folder: its settings, its keys and the coordinator's invitation."""

import hashlib
import os
import secrets
from pathlib import Path
from typing import Self

import tomli_w
from pydantic import Field

from wardlink_client.station.ledger import Ledger
from wardlink_common.devices import Device
from wardlink_common.enrolment.documents import Card, Invite, SiteName
from wardlink_common.enrolment.identity import Identity
from wardlink_common.enrolment.stored import OWNER_ONLY, TO_BE_SENT, Stored, make_private_folder, sole_user
from wardlink_common.errors import WardlinkError
from wardlink_common.files import write_atomically
from wardlink_common.policy import Policy
from wardlink_common.study.section import Section, parse_section

_FLOOR = Policy()
_STOP_FIRST = "Stop the site's agent first."
_NOTES = f"""
# Where heavy sums run: "auto", "cpu" or "cuda".
device = "auto"

# The minimums can be raised, never lowered.
[policy]
min_patients = {_FLOOR.min_patients}
min_events = {_FLOOR.min_events}

# A study may have a table, or a mapping file, of its own:
# [studies.icu-mortality]
# table = "/data/icu.csv"
"""


class Minimums(Section):
    min_patients: int = Field(default=_FLOOR.min_patients, ge=_FLOOR.min_patients)
    min_events: int = Field(default=_FLOOR.min_events, ge=_FLOOR.min_events)

    def as_policy(self) -> Policy:
        return Policy(**self.model_dump())


class StudyTable(Section):
    table: Path


class SiteFile(Stored):
    """site.toml, which the site's staff may edit."""

    name: SiteName
    table: Path | None = None
    device: Device = "auto"
    policy: Minimums = Minimums()
    studies: dict[str, StudyTable] = Field(default_factory=dict)


class SiteKeys(Stored):
    identity: str = Field(pattern="^[0-9a-f]{96}$")
    secret: str = Field(pattern="^[0-9a-f]{64}$")
    """Seeds the site's noise. Whoever holds it could subtract that noise."""


class SiteHome:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.site_file, self.keys_file = folder / "site.toml", folder / "keys.toml"
        self.invite_file, self.log_file = folder / "invite.toml", folder / "site.log"
        self.agent_lock, self.node_file = folder / "agent.lock", folder / "node"
        self.ledger = Ledger(folder / "ledger")

    @classmethod
    def create(cls, folder: Path, name: str, invite: Invite, table: Path | None) -> Self:
        home, identity = cls(folder), Identity()
        card = parse_section(Card, {"name": name, "key": identity.public}, "")
        settings = {"format": card.format, "name": name} | ({"table": str(table.absolute())} if table else {})
        if table is not None and not table.is_file():
            raise WardlinkError(f"There is no file {table}.")
        make_private_folder(folder, [home.site_file, home.keys_file])
        files = {
            home.keys_file: SiteKeys(identity=identity.private, secret=secrets.token_hex(32)).toml(),
            home.invite_file: invite.toml(),
            folder / f"{name}.pub": card.toml(),
            home.site_file: (tomli_w.dumps(settings) + _NOTES).encode(),
        }
        write_atomically(files, OWNER_ONLY)
        home.card_file.chmod(TO_BE_SENT)
        return home

    @classmethod
    def open(cls, folder: Path) -> Self:
        home = cls(folder)
        if not os.access(home.site_file, os.R_OK):
            raise WardlinkError(
                f"{folder} is not a site's folder, or this user may not read it. Make one with `wardlink site init`."
            )
        return home

    @property
    def settings(self) -> SiteFile:
        return SiteFile.load(self.site_file)

    @property
    def invite(self) -> Invite:
        return Invite.load(self.invite_file)

    @property
    def identity(self) -> Identity:
        return Identity(SiteKeys.load(self.keys_file).identity)

    @property
    def secret(self) -> bytes:
        return bytes.fromhex(SiteKeys.load(self.keys_file).secret)

    @property
    def card(self) -> Card:
        return Card(name=self.settings.name, key=self.identity.public)

    @property
    def card_file(self) -> Path:
        return self.folder / f"{self.settings.name}.pub"

    @property
    def lasting_files(self) -> list[Path]:
        return [self.site_file, self.keys_file, self.invite_file, *self.folder.glob("*.pub")]

    def table_for(self, study: str) -> Path:
        """A relative path in site.toml starts from the site's folder."""
        settings = self.settings
        table = settings.studies[study].table if study in settings.studies else settings.table
        if table is None:
            raise WardlinkError(f"{self.site_file} names no table for this study. Add one there, or give --table.")
        return self.folder / table.expanduser()

    def cache_for(self, study: str) -> Path:
        """By name, so that image features outlast a change to the proposal."""
        return self.folder / "caches" / hashlib.sha256(study.encode()).hexdigest()[:16]

    def rotate(self) -> None:
        """The secret stays: new noise on the same data could be averaged with the old."""
        identity = Identity()
        keys = SiteKeys(identity=identity.private, secret=self.secret.hex())
        card = Card(name=self.settings.name, key=identity.public)
        with sole_user(self.agent_lock, _STOP_FIRST):
            self.ledger.append("new key", details={"fingerprint": card.fingerprint})
            write_atomically({self.keys_file: keys.toml(), self.card_file: card.toml()}, OWNER_ONLY)
        self.card_file.chmod(TO_BE_SENT)

    def trust(self, invite: Invite) -> None:
        details = {"address": invite.address, "fingerprint": invite.fingerprint}
        with sole_user(self.agent_lock, _STOP_FIRST):
            self.ledger.append("new invitation", details=details)
            invite.save(self.invite_file)
