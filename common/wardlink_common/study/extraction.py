"""How an image becomes radiomic features. A study pins these settings, so that all sites extract alike."""

from collections.abc import Mapping
from itertools import product
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from wardlink_common.radiomic_names import INTENSITY_CLASSES, REDUNDANT, SHAPE_CLASS, STANDARD, FeatureClass, log_name
from wardlink_common.study.section import Section, suggestion

Preset = Literal["ct", "xray"]
Filter = Literal["original", "wavelet", "log", "square", "squareroot", "logarithm", "exponential"]
MOST_LEVELS = 4096

_DIMENSIONS = {"ct": 3, "xray": 2}
_INTENSITY_FEATURES = dict.fromkeys(INTENSITY_CLASSES, ())
_PRESETS: dict[str, dict[str, Any]] = {
    "ct": {"equalise": False, "features": {"shape": STANDARD["shape"] + REDUNDANT["shape"], **_INTENSITY_FEATURES}},
    "xray": {"equalise": True, "features": {"shape2D": (), **_INTENSITY_FEATURES}},
}


class Extraction(Section):
    """A preset, and whatever differs from it. The steps run in the order of the fields."""

    preset: Preset
    label: PositiveInt | None = None
    window: tuple[float, float] | None = None
    equalise: bool = False
    normalise: PositiveFloat | None = None
    clip_deviations: PositiveFloat | None = None
    spacing: tuple[NonNegativeFloat, ...] | None = None
    interpolator: Literal["bspline", "linear", "nearest"] = "bspline"
    crop: bool = False
    margin: int = Field(default=5, ge=0)
    keep: tuple[float, ...] | None = Field(default=None, min_length=1, max_length=2)
    keep_scale: Literal["absolute", "relative", "sigma"] = "absolute"
    shape_of_kept: bool = False
    min_dimensions: int = Field(default=2, ge=1, le=3)
    min_voxels: int = Field(default=2, ge=2)
    filters: tuple[Filter, ...] = ("original", "wavelet", "log", "square", "squareroot", "logarithm", "exponential")
    sigmas: tuple[PositiveFloat, ...] = (0.5, 1.5, 2.5, 3.5, 4.5)
    bin_width: PositiveFloat = 25.0
    bin_count: int | None = Field(default=None, ge=1, le=MOST_LEVELS)
    slice_axis: Literal["x", "y", "z"] | None = None
    weighting: Literal["equal", "manhattan", "euclidean", "infinity"] | None = None
    energy_shift: float = 0.0
    features: dict[FeatureClass, tuple[str, ...]] = Field(default_factory=dict)  # no names: the class's standard set

    @model_validator(mode="before")
    @classmethod
    def _start_from_preset(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        fields = {**_PRESETS.get(str(data.get("preset")), {}), **data}
        if isinstance(fields.get("spacing"), int | float):
            fields["spacing"] = (fields["spacing"],) * _DIMENSIONS.get(str(data.get("preset")), 3)
        return fields

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.window is not None and self.window[0] >= self.window[1]:
            raise ValueError("'window' must be [low, high], with low below high")
        if self.spacing is not None and len(self.spacing) != self.dimensions:
            raise ValueError(f"'spacing' needs {self.dimensions} numbers for {self.dimensions}D images")
        if self.slice_axis is not None and self.dimensions == 2:
            raise ValueError("'slice_axis' is for 3D images")
        if self.clip_deviations is not None and self.normalise is None:
            raise ValueError("'clip_deviations' needs 'normalise'")
        for kind, names in self.features.items():
            if kind not in (*INTENSITY_CLASSES, SHAPE_CLASS[self.dimensions]):
                raise ValueError(f"{self.dimensions}D images have no '{kind}' features")
            known = [*STANDARD[kind], *REDUNDANT.get(kind, ())]
            for name in names:
                if name not in known:
                    raise ValueError(f"there is no {kind} feature '{name}'.{suggestion(name, known)}")
        if not self.feature_names():
            raise ValueError("these 'filters' and 'features' leave nothing to extract")
        return self

    @property
    def dimensions(self) -> int:
        return _DIMENSIONS[self.preset]

    @property
    def wavelet_axes(self) -> str:
        """In the order of the letters of a band's name."""
        return "".join(axis for axis in "xyz"[: self.dimensions] if axis != self.slice_axis)

    def image_names(self) -> list[str]:
        """The original and the filtered images, as they begin a feature's name."""
        several = {
            "wavelet": ["wavelet-" + "".join(band) for band in product("LH", repeat=len(self.wavelet_axes))],
            "log": [log_name(sigma) for sigma in self.sigmas],
        }
        return [name for kind in self.filters for name in several.get(kind, [kind])]

    def feature_names(self) -> tuple[str, ...]:
        """Every column that these settings give, in order."""
        groups = [("original", SHAPE_CLASS[self.dimensions]), *product(self.image_names(), INTENSITY_CLASSES)]
        names = (
            f"{image}_{kind}_{name}"
            for image, kind in groups
            if kind in self.features
            for name in self.features[kind] or STANDARD[kind]
        )
        return tuple(dict.fromkeys(names))
