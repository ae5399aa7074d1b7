"""A study from wherever the caller has it."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from wardlink_common.study.definition import Study
from wardlink_common.study.section import load_section, parse_section

StudySource = Study | Mapping[str, Any] | str | PathLike[str]


def load_study(source: StudySource) -> Study:
    """From the path of a TOML file, or a mapping with the same keys."""
    if isinstance(source, Study):
        return source
    if isinstance(source, Mapping):
        return parse_section(Study, source, "The study")
    return load_section(Study, Path(source))
