"""How a study segments CT scans, and the [segmenter] table of a study that trains a network to do it."""

import base64
import hashlib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo, model_validator

from wardlink_common.study.section import ColumnKind, Section

Target = Literal["opacities", "lobes"]
Numbering = Literal["wardlink", "lungmask", "totalsegmentator"]

REGIONS = ("lungs", "right", "left", "lobe1", "lobe2", "lobe3", "lobe4", "lobe5")
BAND_EDGES = (-750, -300, 50)
BURDEN_NAMES = tuple(
    f"{kind}_{region}_hu{band}" for kind in ("vpo", "rpo") for region in REGIONS for band in range(1, 5)
)
MAX_WEIGHT_BYTES = 2**28
_INLINE = "base64:"


def weights_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_WEIGHT_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error


def _read_weights(value: object, info: ValidationInfo) -> bytes:
    if isinstance(value, str) and value.startswith(_INLINE):
        value = base64.b64decode(value.removeprefix(_INLINE), validate=True)
    # Only a study that was read from a local file has a folder, so one that a site receives can name no file there.
    if isinstance(value, str) and info.context and "folder" in info.context:
        value = info.context["folder"] / value
    if isinstance(value, Path):
        value = weights_file(value)
    if not isinstance(value, bytes):
        raise ValueError("give a file name in a study file, or a pathlib.Path in Python")
    if len(value) > MAX_WEIGHT_BYTES or value[8:9] != b"{":
        raise ValueError("the weights must be a segmenter.safetensors file of at most 256 MB")
    return value


def _write_weights(weights: bytes, info: SerializationInfo) -> str:
    if info.context and info.context.get("for_reading"):
        return f"{len(weights):,} bytes with SHA-256 {hashlib.sha256(weights).hexdigest()}"
    return _INLINE + base64.b64encode(weights).decode()


Weights = Annotated[bytes, PlainValidator(_read_weights), PlainSerializer(_write_weights)]
"""A safetensors file's content. It is part of the study, so approval pins it and the model file carries it."""


class Segmentation(Section):
    """Lungs are found by the classical method, unless a lung mask, lobe masks or lungmask give them."""

    opacities: Literal["threshold", "masks", "network"] = "threshold"
    opacity_weights: Weights | None = Field(default=None, repr=False)
    lobes: Literal["none", "masks", "lungmask", "network"] = "none"
    lobe_weights: Weights | None = Field(default=None, repr=False)
    lobe_numbering: Numbering | None = None
    lungmask_sha256: str | None = Field(default=None, pattern="^[0-9a-f]{64}$")
    """Pins lungmask's weights. They are a pickle, so each site installs its own copy and none travels."""

    @model_validator(mode="after")
    def _match_keys_to_methods(self) -> Self:
        for key, target, method in (
            ("opacity_weights", "opacities", "network"),
            ("lobe_weights", "lobes", "network"),
            ("lobe_numbering", "lobes", "masks"),
            ("lungmask_sha256", "lobes", "lungmask"),
        ):
            if (getattr(self, key) is None) == (getattr(self, target) == method):
                raise ValueError(f'`{key}` and `{target} = "{method}"` go together: give both or neither')
        return self

    def burden_names(self) -> tuple[str, ...]:
        """The burden features that this method can measure."""
        return tuple(name for name in BURDEN_NAMES if self.lobes != "none" or "_lobe" not in name)


class Segmenter(Section):
    target: Target = "opacities"
    image: str = "ct"
    """The column that holds the path of each CT."""
    mask: str = "mask"
    """The column that holds the path of its labels."""
    lobe_numbering: Numbering | None = None
    start: Weights | None = Field(default=None, repr=False)
    """Weights to fine-tune. They bring their own width and size."""
    width: int = Field(default=16, ge=4, le=64, multiple_of=4)
    size: int = Field(default=192, ge=32, le=512, multiple_of=16)
    """The lungs' bounding box is resampled to this many pixels a side."""
    rounds: int = Field(default=30, ge=1, le=1000)
    steps: int = Field(default=100, ge=10, le=10_000)
    """At each site in each round. A step or two would let the update be turned back into its images."""
    batch: int = Field(default=8, ge=4, le=256)
    learning_rate: float = Field(default=0.002, gt=0, le=0.02)
    algorithm: Literal["fedavg", "fedprox"] = "fedavg"
    proximal: float = Field(default=0.01, gt=0, le=10)
    """FedProx's mu."""
    hold_out: bool = True
    """Each training site with two or more blocks of patients keeps one out of training, to measure Dice on."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if (self.lobe_numbering is None) == (self.target == "lobes"):
            raise ValueError('`lobe_numbering` and `target = "lobes"` go together: give both or neither')
        if self.image == self.mask:
            raise ValueError("`image` and `mask` must name different columns")
        return self

    def extra_columns(self) -> dict[str, ColumnKind]:
        return {self.image: "path", self.mask: "path"}
