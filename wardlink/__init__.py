"""Wardlink: hospitals build and test an outcome model together while every patient record stays at home."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wardlink.api.experiments import experiment as experiment
    from wardlink.api.explanations import explain as explain
    from wardlink.api.models import load_model as load_model
    from wardlink.api.radiomics import extract_features as extract_features
    from wardlink.api.segmentation import segment as segment
    from wardlink.api.simulation import simulate as simulate
    from wardlink.api.transfer import recalibrate as recalibrate
    from wardlink.api.transfer import validate as validate
    from wardlink_common.errors import WardlinkError as WardlinkError
    from wardlink_common.study import load_study as load_study

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "WardlinkError": "wardlink_common.errors",
    "experiment": "wardlink.api.experiments",
    "explain": "wardlink.api.explanations",
    "extract_features": "wardlink.api.radiomics",
    "load_model": "wardlink.api.models",
    "load_study": "wardlink_common.study",
    "recalibrate": "wardlink.api.transfer",
    "segment": "wardlink.api.segmentation",
    "simulate": "wardlink.api.simulation",
    "validate": "wardlink.api.transfer",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wardlink' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
