"""Outputs that appear whole or not at all."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from wardlink_common.errors import WardlinkError


def write_atomically(contents: Mapping[Path, bytes], mode: int = 0o666) -> None:
    """Write every file beside its target first, and replace the targets only when all are on disk."""
    drafts = {path: path.with_name(f".{path.name}.{secrets.token_hex(4)}") for path in contents}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise WardlinkError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        for draft in drafts.values():
            if draft.exists():
                draft.unlink()


def check_output_folder(folder: Path) -> None:
    """Fail before the work, not after it, if its results could not be saved."""
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not existing.is_dir():
        raise WardlinkError(f"Cannot write to {folder}: {existing} is a file, not a folder.")
    if not os.access(existing, os.W_OK):
        raise WardlinkError(f"Cannot write to {folder}: no permission for {existing}.")


def refuse_overwriting(output: Path, inputs: list[Path]) -> None:
    if output.resolve() in [path.resolve() for path in inputs]:
        raise WardlinkError(f"The output would replace the input {output}. Choose another name.")
