"""Where a site keeps extracted features, and the lists and pictures that its staff review."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from wardlink_common.errors import WardlinkError

_default: ContextVar[Path | None] = ContextVar("image cache", default=None)


@contextmanager
def using_cache_folder(folder: Path) -> Iterator[None]:
    """For sites whose mapping file names none."""
    token = _default.set(folder)
    try:
        yield
    finally:
        _default.reset(token)


def cache_folder(chosen: Path | None) -> Path:
    folder = chosen or _default.get() or Path(os.environ.get("WARDLINK_CACHE") or "~/.cache/wardlink").expanduser()
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise WardlinkError(
            f"Cannot make the image cache {folder}: {error.strerror}. Name another as `cache` under [images] in the "
            "mapping file, or in WARDLINK_CACHE."
        ) from error
    return folder
