"""Features of one image or of many, by a preset or a PyRadiomics parameter file."""

import csv
import io
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from wardlink_client.images import ImageSource, read_image
from wardlink_client.images.reading import name_of
from wardlink_client.radiomics.extractor import Features, extract
from wardlink_common.errors import DataError, StudyError
from wardlink_common.spreadsheets import as_text
from wardlink_common.study.extraction import Extraction
from wardlink_common.study.section import parse_section

Parameters = str | PathLike[str] | Mapping[str, Any]
SettingsFor = Callable[[int], Extraction]  # from an image's number of dimensions


def choose_settings(preset: str | None, parameters: Parameters | None, changes: Mapping[str, Any]) -> SettingsFor:
    if (preset is None) == (parameters is None):
        raise StudyError("Give either a preset ('ct' or 'xray') or a PyRadiomics parameter file.")
    if parameters is None:
        settings = parse_section(Extraction, {"preset": preset, **changes}, "The settings")
        return lambda dimensions: settings

    from wardlink_client.radiomics.parameters import from_parameters, read_parameters

    if isinstance(parameters, Mapping):
        content, source = parameters, "The parameters"
    else:
        content, source = read_parameters(Path(parameters)), str(parameters)

    def settings_for(dimensions: int) -> Extraction:
        fields = from_parameters(content, dimensions, source).model_dump()
        if "bin_width" in changes:
            fields["bin_count"] = None
        return parse_section(Extraction, {**fields, **changes}, "The settings")

    return settings_for


def extract_one(
    source: ImageSource, mask: ImageSource | None, settings_for: SettingsFor, threads: int | None = None
) -> Features:
    image = read_image(source)
    return extract(image, mask, settings_for(image.GetDimension()), threads, name_of(source, "image"))


@dataclass(frozen=True)
class Row:
    image: Path
    features: Features = field(default_factory=Features)
    error: str | None = None

    @property
    def note(self) -> str:
        return self.error or self.features.reason or ""


def extract_many(
    images: Sequence[Path], masks: Sequence[Path], settings_for: SettingsFor, threads: int | None = None
) -> Iterator[Row]:
    """No mask, one for all, or one for each. An image that cannot be used does not stop the others."""
    if len(masks) not in (0, 1, len(images)):
        raise DataError(f"There are {len(images)} images and {len(masks)} masks. Give one mask, or one for each image.")
    for number, image in enumerate(images):
        try:
            yield Row(image, extract_one(image, masks[number % len(masks)] if masks else None, settings_for, threads))
        except DataError as error:
            yield Row(image, error=str(error))


def table_bytes(rows: Sequence[Row]) -> bytes:
    """CSV, written without pandas, whose import takes longer than a small extraction."""
    names = dict.fromkeys(name for row in rows for name in row.features)
    text = io.StringIO()
    writer = csv.DictWriter(text, ["image", "note", *names], lineterminator="\n")
    writer.writeheader()
    for row in rows:
        known = {name: value for name, value in row.features.items() if not math.isnan(value)}
        writer.writerow({"image": as_text(str(row.image)), "note": as_text(row.note), **known})
    return text.getvalue().encode(errors="backslashreplace")
