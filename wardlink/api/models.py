"""Saved models."""

from os import PathLike
from pathlib import Path

from wardlink_client.prediction import Predictor
from wardlink_common.model_file import read_model


def load_model(path: str | PathLike[str]) -> Predictor:
    """Open a `model.wardlink` file. Score patients with the result's `predict`."""
    return Predictor(read_model(Path(path)))
