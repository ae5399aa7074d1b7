"""A PyRadiomics parameter file as extraction settings. What we cannot do as PyRadiomics does is refused by name."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from wardlink_common.errors import StudyError
from wardlink_common.radiomic_names import INTENSITY_CLASSES, SHAPE_CLASS
from wardlink_common.study.extraction import Extraction
from wardlink_common.study.section import parse_section, read_settings, suggestion

_RENAMED = {
    "binCount": "bin_count",
    "binWidth": "bin_width",
    "label": "label",
    "minimumROIDimensions": "min_dimensions",
    "padDistance": "margin",
    "preCrop": "crop",
    "resampledPixelSpacing": "spacing",
    "resegmentMode": "keep_scale",
    "resegmentRange": "keep",
    "resegmentShape": "shape_of_kept",
    "voxelArrayShift": "energy_shift",
}
_NAMED_IN_ERRORS = {
    "clip_deviations": "removeOutliers",
    "features": "featureClass",
    "filters": "imageType",
    "normalise": "normalizeScale",
    "sigmas": "sigma",
}
# The values that each setting may have, and ours for them.
_CHOICES: dict[str, dict[Any, Any]] = {
    "interpolator": {"sitkBSpline": "bspline", "sitkLinear": "linear", "sitkNearestNeighbor": "nearest"}
    | {3: "bspline", 2: "linear", 1: "nearest"},
    "weightingNorm": {"no_weighting": "equal"} | {name: name for name in ("manhattan", "euclidean", "infinity")},
    "force2Ddimension": dict(enumerate("zyx")),
    "force2D": {True: True, False: False},
    "normalize": {True: True, False: False},
}
_ONLY = {
    "distances": [1],
    "gldm_a": 0,
    "label_channel": 0,
    "level": 1,
    "start_level": 0,
    "symmetricalGLCM": True,
    "wavelet": "coif1",
}
_WITHOUT_EFFECT = ("additionalInfo", "correctMask", "geometryTolerance")  # on the value of any feature
_KNOWN = [*_RENAMED, *_CHOICES, *_ONLY, *_WITHOUT_EFFECT, "minimumROISize", "normalizeScale", "removeOutliers", "sigma"]
_SWITCHES = ("additionalInfo", "correctMask", "force2D", "normalize", "preCrop", "resegmentShape", "symmetricalGLCM")
_IMAGE_TYPES = ["Original", "Wavelet", "LoG", "Square", "SquareRoot", "Logarithm", "Exponential"]
_OWN_SETTINGS = {"LoG": ("sigma",), "Wavelet": ("wavelet", "level", "start_level")}


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise yaml.YAMLError(f"'{repeated[0]}' is given twice")
        return super().construct_mapping(node, deep)


# PyRadiomics reads YAML 1.2, in which 025 is 25. PyYAML would make it 21, and 2:30 would be 150.
_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value))
_Loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: float(node.value))


def read_parameters(path: Path) -> Mapping[str, Any]:
    """YAML or JSON."""
    text = read_settings(path)
    try:
        parameters = yaml.load(text.replace("\t", " ") if text.lstrip().startswith("{") else text, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise StudyError(f"{path} is not valid YAML or JSON: {error}") from error
    if not isinstance(parameters, Mapping):
        raise StudyError(f"{path} is not a PyRadiomics parameter file: it has no setting, imageType or featureClass.")
    return parameters


def from_parameters(parameters: Mapping[str, Any], dimensions: int, source: str = "The parameters") -> Extraction:
    """For images of that many dimensions, which decides the shape features and the wavelet bands."""
    try:
        fields = _fields(parameters, dimensions)
    except ValueError as error:
        raise StudyError(f"{source}: {error}") from error
    try:
        return parse_section(Extraction, fields, source)
    except StudyError as error:
        theirs = {ours: name for name, ours in _RENAMED.items()} | _NAMED_IN_ERRORS
        message = re.sub(r"\w+", lambda word: theirs.get(word[0], word[0]), str(error).removeprefix(source))
        raise StudyError(source + message) from error


def _table(value: Any, name: str, known: list[str]) -> dict[str, Any]:
    if not isinstance(value, Mapping | None):
        raise ValueError(f"'{name}' must hold keys and values.")
    for key in value or {}:
        if key not in known:
            hint = suggestion(str(key), known) or f" Supported: {', '.join(known) or 'none'}."
            raise ValueError(f"'{key}' is not supported under {name}.{hint}")
    return dict(value or {})


def _fields(parameters: Mapping[str, Any], dimensions: int) -> dict[str, Any]:
    parts = _table(parameters, "the top level", ["setting", "imageType", "featureClass"])
    given = _table(parts.get("setting"), "setting", _KNOWN)
    image_types = _table(parts.get("imageType"), "imageType", _IMAGE_TYPES) or {"Original": None}
    for name, own in image_types.items():
        given |= _table(own, f"imageType {name}", list(_OWN_SETTINGS.get(name, ())))
    if given.get("interpolator", "") is None:
        given["resampledPixelSpacing"] = None  # PyRadiomics then does not resample
    given = {key: value for key, value in given.items() if value is not None}
    for key, value in given.items():
        if isinstance(value, bool) and key not in _SWITCHES:  # it would count as 0 or 1
            raise ValueError(f"'{key}' needs a value, not true or false.")
        allowed = [_ONLY[key]] if key in _ONLY else list(_CHOICES.get(key, [value]))
        if value not in allowed:
            raise ValueError(f"'{key}' may not be {value!r}. Supported: {', '.join(map(repr, allowed))}.")
    chosen = {key: _CHOICES[key][value] for key, value in given.items() if key in _CHOICES}

    fields = {ours: given[theirs] for theirs, ours in _RENAMED.items() if theirs in given}
    if chosen.get("normalize"):
        fields |= {"normalise": given.get("normalizeScale", 1), "clip_deviations": given.get("removeOutliers")}
    if chosen.get("force2D") and dimensions == 3:
        fields["slice_axis"] = chosen.get("force2Ddimension", "z")
    if "minimumROISize" in given:
        if not isinstance(given["minimumROISize"], int):
            raise ValueError("'minimumROISize' must be a whole number.")
        fields["min_voxels"] = max(given["minimumROISize"] + 1, 2)
    if dimensions == 2 and isinstance(fields.get("spacing"), list):
        fields["spacing"] = fields["spacing"][:2]
    return {
        "preset": "ct" if dimensions == 3 else "xray",
        "equalise": False,
        "label": 1,
        "interpolator": chosen.get("interpolator", "bspline"),
        "weighting": chosen.get("weightingNorm"),
        "filters": [name.lower() for name in image_types],
        "sigmas": given.get("sigma", []),
        "features": _features(parts.get("featureClass"), dimensions, "slice_axis" in fields),
        **fields,
    }


def _features(listed: Any, dimensions: int, by_slice: bool) -> dict[str, Any]:
    classes = _table(listed, "featureClass", [*SHAPE_CLASS.values(), *INTENSITY_CLASSES])
    if by_slice and "shape2D" in classes:
        raise ValueError("'shape2D' is not supported for 3D images. Save the slice as a 2D image.")
    for kind, names in classes.items():
        if not isinstance(names, list | tuple | None):
            raise ValueError(f"'{kind}' needs a list of features, or nothing for all. Delete it to leave them out.")
    possible = (SHAPE_CLASS[dimensions], *INTENSITY_CLASSES)
    return {kind: classes.get(kind) or () for kind in possible if kind in classes or not classes}
