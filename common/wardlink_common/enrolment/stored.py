"""TOML files that outlive a release, and so carry the version of their format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import tomli_w
from filelock import FileLock, Timeout
from pydantic import field_validator

from wardlink_common.errors import WardlinkError
from wardlink_common.files import write_atomically
from wardlink_common.study.section import Section, load_section

FORMAT = 1
OWNER_ONLY = 0o600
TO_BE_SENT = 0o644
"""A copy keeps its mode, and is read by another user at the other end."""


class Stored(Section):
    format: int = FORMAT

    @field_validator("format")
    @classmethod
    def _check_format(cls, given: int) -> int:
        if given != FORMAT:
            raise ValueError(f"this Wardlink reads format {FORMAT}, not {given}. Upgrade it")
        return given

    @classmethod
    def load(cls, path: Path) -> Self:
        return load_section(cls, path)

    def toml(self) -> bytes:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True), multiline_strings=True).encode()

    def save(self, path: Path) -> None:
        write_atomically({path: self.toml()}, OWNER_ONLY)


def make_private_folder(folder: Path, own_files: list[Path]) -> None:
    for path in own_files:
        if path.exists():
            raise WardlinkError(f"{path} already exists, and would be lost. Choose another folder.")
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise WardlinkError(f"Cannot make the folder {folder}: {error.strerror}.") from error


@contextmanager
def sole_user(lock: Path, otherwise: str) -> Iterator[None]:
    """The system frees the lock however its holder ends."""
    try:
        held = FileLock(lock).acquire(timeout=1)  # `in_use` takes it for a moment
    except Timeout:
        raise WardlinkError(otherwise) from None
    with held:
        yield


def in_use(lock: Path) -> bool:
    try:
        with FileLock(lock, timeout=0):
            return False
    except Timeout:
        return True
