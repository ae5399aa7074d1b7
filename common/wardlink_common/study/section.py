"""Strict TOML files whose mistakes get a plain message."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from wardlink_common.errors import StudyError

ColumnKind = Literal["number", "date", "text", "path", "optional number", "optional date", "optional text"]
"""A path is made absolute. A site may lack an optional column."""


def suggestion(typed: str, known: list[str]) -> str:
    """A sentence that offers the nearest known name, or nothing."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(typed.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""


class Section(BaseModel):
    """A table of a TOML file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, Mapping) else ():
            if key not in known:
                hint = suggestion(str(key), known) or f" The keys here are: {', '.join(known)}."
                raise ValueError(f"unknown key '{key}'.{hint}")
        return data

    def extra_columns(self) -> dict[str, ColumnKind]:
        """The columns that this part of a study needs from each site, besides the features and the outcome."""
        return {}


SectionType = TypeVar("SectionType", bound=Section)


def parse_section(
    kind: type[SectionType], data: Mapping[str, Any], source: str, folder: Path | None = None
) -> SectionType:
    """`folder` is given for a local file only, so that a study from elsewhere cannot name a file to read."""
    try:
        return kind.model_validate(data, context=None if folder is None else {"folder": folder})
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part) for part in first["loc"])
        cause = "this key is required" if first["type"] == "missing" else first["msg"]
        cause = cause.removeprefix("Value error, ")
        raise StudyError(": ".join(part for part in (source, place, cause) if part)) from error


def read_settings(path: Path) -> str:
    """The text of a study, mapping or parameter file."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise StudyError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise StudyError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def load_section(kind: type[SectionType], path: Path) -> SectionType:
    try:
        data = tomllib.loads(read_settings(path))
    except tomllib.TOMLDecodeError as error:
        raise StudyError(f"{path} is not valid TOML: {error}.") from error
    return parse_section(kind, data, str(path), path.parent)
