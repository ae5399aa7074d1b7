"""Features that a site has extracted, filed by the content of the scan and by the settings."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import SimpleITK as sitk

from wardlink_client.images import read_image
from wardlink_common.errors import DataError
from wardlink_common.files import write_atomically
from wardlink_common.version import VERSION

PRIVATE = 0o600
_HEADERS_ONLY = (".mhd", ".nhdr")
"""The pixels are in another file, and two patients' headers can be the same."""


@dataclass(frozen=True)
class Measured:
    values: list[float]
    """In the order of the modality's feature groups."""
    remarks: dict[str, str]
    """What staff should know, by the heading under which it is counted."""


def content_hash(path: Path) -> str:
    """Of a file, or of all the files in a folder whatever their names."""
    hashes = []
    if path.suffix.lower() in _HEADERS_ONLY:
        hashes.append(hashlib.sha256(sitk.GetArrayFromImage(read_image(path))).digest())
    try:
        for file in [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]:
            with file.open("rb") as content:
                hashes.append(hashlib.file_digest(content, "sha256").digest())
    except OSError as error:
        raise DataError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return hashlib.sha256(b"".join(sorted(hashes))).hexdigest()


class FeatureStore:
    """Each entry is written as soon as it is known, so an interrupted extraction resumes where it stopped."""

    def __init__(self, folder: Path, settings: str) -> None:
        self._folder = folder
        self._settings = hashlib.sha256(f"{VERSION} {settings}".encode()).hexdigest()

    def get(self, files: Mapping[str, Path], measure: Callable[[Path], Measured]) -> Measured:
        """`files` are the scan and its masks. `measure` is given a folder for whatever staff should look at."""
        contents = {role: content_hash(path) for role, path in files.items()}
        key = hashlib.sha256(json.dumps([self._settings, contents], sort_keys=True).encode()).hexdigest()[:32]
        entry = self._folder / "features" / key[:2] / f"{key}.json"
        try:
            return Measured(**json.loads(entry.read_bytes()))
        except (OSError, TypeError, ValueError):  # absent or damaged
            measured = measure(self._folder / "review" / key)
        write_atomically({entry: json.dumps(vars(measured)).encode()}, PRIVATE)
        return measured
