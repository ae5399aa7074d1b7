"""Radiomic features."""

from typing import Any

from wardlink_client.images import ImageSource
from wardlink_client.radiomics import Features
from wardlink_client.radiomics.batch import Parameters, choose_settings, extract_one
from wardlink_common.devices import device_setting, using_device


def extract_features(
    image: ImageSource,
    mask: ImageSource | None = None,
    preset: str | None = None,
    *,
    params: Parameters | None = None,
    threads: int | None = None,
    device: str | None = None,
    **settings: Any,
) -> Features:
    """Features by name, from paths or SimpleITK images. With no mask, the region is the whole image.

    Give `preset` ("ct" or "xray") or `params` (a PyRadiomics parameter file, or its content). Other keywords, such as
    `bin_width`, `window` or `label`, change single settings. A region that is too small gives NaN, and the result's
    `reason` says why.
    """
    with using_device(device or device_setting()):
        return extract_one(image, mask, choose_settings(preset, params, settings), threads)
