"""PyRadiomics as a reference, for tests and benchmarks."""

import logging

import numpy as np
import SimpleITK as sitk

SIGMAS = [0.5, 1.5, 2.5, 3.5, 4.5]
CLASSES = ["firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm"]


def preset_parameters(dimensions, **setting):
    """The parameter file that asks PyRadiomics for the features of the preset `ct` (3D) or `xray` (2D)."""
    from radiomics.shape import RadiomicsShape

    shape = {"shape": list(RadiomicsShape.getFeatureNames())} if dimensions == 3 else {"shape2D": None}
    filters = {name: {} for name in ("Original", "Wavelet", "Square", "SquareRoot", "Logarithm", "Exponential")}
    return {
        "imageType": filters | {"LoG": {"sigma": SIGMAS}},
        "featureClass": shape | dict.fromkeys(CLASSES),
        "setting": {"binWidth": 25, "additionalInfo": False} | setting,
    }


def pyradiomics_features(image, mask, parameters):
    """It mis-bins 8-bit images on numpy 2 and refuses a mask of all ones, so this works round both."""
    import radiomics
    from radiomics import featureextractor, imageoperations

    radiomics.setVerbosity(logging.ERROR)
    if image.GetPixelID() == sitk.sitkUInt8:
        image = sitk.Cast(image, sitk.sitkInt16)
    checked = imageoperations.getMask
    imageoperations.getMask = lambda mask, **settings: sitk.Cast(mask, sitk.sitkUInt32)
    try:
        found = featureextractor.RadiomicsFeatureExtractor(parameters).execute(image, mask)
    finally:
        imageoperations.getMask = checked
    return {name: float(np.real(value)) for name, value in found.items() if not name.startswith("diagnostics")}


def disagreements(ours, theirs, relative=1e-6):
    """Relative errors beyond the limit, by name. Where a value is zero but for rounding, 1e-9 absolute will do."""
    errors = {}
    for name, expected in theirs.items():
        # A square root turns rounding error about zero into 1e-8.
        rooted = name.endswith(("_Imc2", "_MCC", "_LeastAxisLength", "_Flatness"))
        if not np.isclose(ours[name], expected, rtol=relative, atol=1e-7 if rooted else 1e-9, equal_nan=True):
            errors[name] = abs(ours[name] - expected) / max(abs(expected), 1e-300)
    return errors
