"""model.wardlink: a zip of JSON and plain arrays. Loading it runs no code from the file."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from wardlink_common.discovery import import_all
from wardlink_common.ensemble.model import Ensemble, RiskCurve
from wardlink_common.errors import WardlinkError
from wardlink_common.records import Record, Shared, flatten_record, rebuild
from wardlink_common.study import Study, load_study
from wardlink_common.version import VERSION

FORMAT = 1
MAX_UNPACKED_BYTES = 2**31


class Fitted(Record):
    ensemble: Ensemble
    curve: RiskCurve | None
    """None when the risk at the horizon is not estimable."""


@dataclass(frozen=True)
class Model:
    study: Study
    fitted: Fitted


def model_bytes(model: Model) -> bytes:
    """The same model always gives the same bytes."""
    files: dict[str, bytes] = {}
    parts: dict[str, object] = {}

    def store_array(array: NDArray[Any]) -> str:
        name, content = f"arrays/{len(files)}.npy", io.BytesIO()
        np.save(content, array, allow_pickle=False)
        files[name] = content.getvalue()
        return name

    def store_shared(part: Shared) -> str:
        if part.digest not in parts:
            parts[part.digest] = flatten_record(part, store_array, store_shared)
        return part.digest

    fitted = flatten_record(model.fitted, store_array, store_shared)
    study = model.study.model_dump(mode="json", exclude_none=True, by_alias=True)
    manifest = {"format": FORMAT, "written_by": VERSION, "study": study, "fitted": fitted, "parts": parts}
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in {"model.json": json.dumps(manifest).encode(), **files}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return output.getvalue()


def read_model(path: Path) -> Model:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise WardlinkError(f"{path} unpacks to more than 2 GB, which no Wardlink model does.")
            return _read_archive(archive, path)
    except OSError as error:
        raise WardlinkError(f"Cannot read {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise WardlinkError(f"{path} is not a Wardlink model file, or it is damaged.") from error


def _read_archive(archive: zipfile.ZipFile, path: Path) -> Model:
    import_all("wardlink_common.models")  # a kind of record is readable once its module is imported
    import_module("wardlink_common.imaging.combat")
    manifest = json.loads(archive.read("model.json"))
    if manifest["format"] > FORMAT:
        raise WardlinkError(f"{path} was written by Wardlink {manifest['written_by']}. Upgrade to open it.")

    def load_array(name: str) -> NDArray[Any]:
        return np.asarray(np.load(io.BytesIO(archive.read(name)), allow_pickle=False))

    @cache
    def load_shared(digest: str) -> Shared:
        return cast(Shared, rebuild(manifest["parts"][digest], load_array, load_shared))

    fitted = Fitted.model_validate(rebuild(manifest["fitted"], load_array, load_shared))
    return Model(load_study(manifest["study"]), fitted)
