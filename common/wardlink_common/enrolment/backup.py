"""A party's keys and settings as one file, encrypted under a passphrase with scrypt and AES-GCM."""

import json
import secrets
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from wardlink_common.enrolment.stored import OWNER_ONLY, make_private_folder
from wardlink_common.errors import WardlinkError
from wardlink_common.files import write_atomically

SHORTEST_PASSPHRASE = 12
_HEADING = b"wardlink backup 1\n"
_NONCE = bytes(12)  # each backup has a salt, and so a key, of its own


def back_up(folder: Path, files: list[Path], target: Path, passphrase: str) -> None:
    if len(passphrase) < SHORTEST_PASSPHRASE:
        raise WardlinkError(f"The passphrase needs at least {SHORTEST_PASSPHRASE} characters.")
    if target.exists():
        raise WardlinkError(f"{target} already exists. Choose another name.")
    contents = {path.relative_to(folder).as_posix(): path.read_bytes().hex() for path in files}
    salt = secrets.token_bytes(16)
    sealed = _cipher(passphrase, salt).encrypt(_NONCE, json.dumps(contents).encode(), _HEADING)
    write_atomically({target: _HEADING + salt + sealed}, OWNER_ONLY)


def restore(source: Path, folder: Path, passphrase: str) -> None:
    try:
        content = source.read_bytes().removeprefix(_HEADING)
        contents = json.loads(_cipher(passphrase, content[:16]).decrypt(_NONCE, content[16:], _HEADING))
    except OSError as error:
        raise WardlinkError(f"Cannot read {source}: {error.strerror}.") from error
    except InvalidTag:
        raise WardlinkError(f"The passphrase is wrong, or {source} is not an intact Wardlink backup.") from None
    files = {folder / name: bytes.fromhex(text) for name, text in contents.items()}
    if not all(path.resolve().is_relative_to(folder.resolve()) for path in files):
        raise WardlinkError(f"{source} names files outside {folder}, which no Wardlink backup does.")
    make_private_folder(folder, [path for path in files if path.exists() and path.read_bytes() != files[path]])
    write_atomically(files, OWNER_ONLY)


def _cipher(passphrase: str, salt: bytes) -> AESGCM:
    return AESGCM(Scrypt(salt, 32, n=2**17, r=8, p=1).derive(passphrase.encode()))
