"""The method for a CT that is segmented outside any study, from the files that the user gave."""

from pathlib import Path
from typing import Any

from wardlink_client.segmentation.lobes import file_sha256
from wardlink_client.segmentation.pipeline import Supplied
from wardlink_common.errors import StudyError, WardlinkError
from wardlink_common.segmenter.weights import read_weights
from wardlink_common.study.section import parse_section
from wardlink_common.study.segmentation import Numbering, Segmentation, weights_file

_KEYS = {
    "opacities": ("opacities", "opacity_weights"),
    "lobes": ("lobes", "lobe_weights", "lobe_numbering", "lungmask_sha256"),
}


def choose_method(models: list[Path], supplied: Supplied, numbering: Numbering | None) -> Segmentation:
    """What is given for lobes or for opacities replaces what a prediction model's study pins."""
    pinned, given = Segmentation(), list[dict[str, Any]]()
    if sum(path.suffix.lower() == ".wardlink" for path in models) > 1:
        raise WardlinkError("There are several prediction models. Give the one whose study's method is wanted.")
    for path in models:
        if path.suffix.lower() == ".wardlink":
            pinned = _method_of_model(path)
        else:
            given.append(_network(path))
    if supplied.opacities is not None:
        given.append({"opacities": "masks"})
    if supplied.lobes is not None:
        given.append({"lobes": "masks", "lobe_numbering": numbering or pinned.lobe_numbering or "wardlink"})
    elif numbering is not None:
        raise WardlinkError("A numbering of lobes is given, but no lobe mask.")
    if supplied.lungmask_weights is not None:
        sha256 = pinned.lungmask_sha256 or file_sha256(supplied.lungmask_weights)
        given.append({"lobes": "lungmask", "lungmask_sha256": sha256})
    keys: dict[str, Any] = {}
    for target, names in _KEYS.items():
        sources = [source for source in given if target in source]
        if len(sources) > 1:
            raise WardlinkError(f"There are {len(sources)} sources of {target}. Give one mask or one set of weights.")
        keys |= sources[0] if sources else {name: getattr(pinned, name) for name in names}
    return parse_section(Segmentation, keys, "")


def _network(path: Path) -> dict[str, Any]:
    try:
        content = weights_file(path)
        target = read_weights(content).design.target
    except (StudyError, ValueError) as error:
        raise WardlinkError(f"Cannot use {path}: {error}") from error
    return {target: "network", _KEYS[target][1]: content}


def _method_of_model(path: Path) -> Segmentation:
    from wardlink_common.model_file import read_model

    images = read_model(path).study.images
    if images is None or images.ct is None:
        raise WardlinkError(f"The study of {path} segments no CT.")
    return images.ct.segmentation
