"""Every feature against a running PyRadiomics 3.0.1."""

import sys

import numpy as np
import pytest
import SimpleITK as sitk

from pyradiomics_peer import disagreements, preset_parameters, pyradiomics_features
from scans import as_image, textured, textured_images
from support import public_data
from wardlink import extract_features
from wardlink_client.images import read_image
from wardlink_client.radiomics.mesh import area_and_volume
from wardlink_client.radiomics.preparation import equalise

pytestmark = [
    pytest.mark.skipif(sys.version_info >= (3, 12), reason="PyRadiomics 3.0.1 installs only on Python 3.11"),
    pytest.mark.filterwarnings("ignore:::radiomics.*", "ignore:the load_module"),
]


def assert_agrees(image, mask, parameters, ours=None):
    ours = ours or extract_features(image, mask, params=parameters)
    theirs = pyradiomics_features(image, mask, parameters)
    assert set(ours) == set(theirs)
    assert disagreements(ours, theirs) == {}


@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.float64])
@pytest.mark.parametrize(("shape", "preset", "count"), [((9, 16, 13), "ct", 1691), ((41, 70), "xray", 1311)])
def test_the_presets_on_random_images(shape, preset, count, dtype):
    image, mask = textured_images(shape, dtype, seed=np.dtype(dtype).itemsize)
    ours = extract_features(image, mask, preset, equalise=False)
    assert len(ours) == count
    assert_agrees(image, mask, preset_parameters(len(shape)), ours)


def test_flat_borders_where_rounding_decides_the_bin():
    voxels = np.pad(textured((30, 30))[0], 35, constant_values=217)
    assert_agrees(as_image(voxels), as_image(np.ones(voxels.shape, np.uint8)), preset_parameters(2))


def test_a_volume_that_is_filtered_in_pieces(monkeypatch):
    monkeypatch.setattr("wardlink_client.radiomics.cpu._PIECE", 450)
    assert_agrees(*textured_images(), {"imageType": {"LoG": {"sigma": [0.5, 2.5]}}})


def test_a_small_region_of_a_large_image_needs_only_its_surroundings():
    voxels, mask = textured((300, 280))[0], np.zeros((300, 280), np.uint8)
    mask[140:160, 130:145] = 1
    assert_agrees(as_image(voxels), as_image(mask), preset_parameters(2))


@pytest.mark.parametrize(
    "setting",
    [
        {"binCount": 16},
        {"binWidth": 7.3, "voxelArrayShift": 1000},
        {"force2D": True},
        {"force2D": True, "force2Ddimension": 2},
        {"weightingNorm": "euclidean"},
        {"weightingNorm": "manhattan"},
        {"weightingNorm": "infinity"},
        {"normalize": True, "normalizeScale": 100, "removeOutliers": 2},
        {"resampledPixelSpacing": [1.1, 1.1, 1.5], "padDistance": 1},
        {"resampledPixelSpacing": [1.2, 1.2, 0], "interpolator": "sitkLinear"},
        {"resegmentRange": [-50, 120]},
        {"resegmentRange": [-0.5, 0.5], "resegmentMode": "relative", "resegmentShape": True},
        {"preCrop": True, "padDistance": 1},
    ],
    ids=str,
)
def test_settings(setting):
    parameters = preset_parameters(3, **setting)
    parameters["imageType"] = {"Original": {}, "Wavelet": {}, "LoG": {"sigma": [1.0]}, "Square": {}}
    assert_agrees(*textured_images(), parameters)


@pytest.mark.parametrize("kind", ["one slice", "scattered", "flat"])
def test_odd_regions(kind):
    voxels, mask = textured()
    if kind == "one slice":
        mask[:4] = mask[5:] = 0
    elif kind == "scattered":  # most directions have no pair, and some have no line that meets two voxels
        mask[:] = 0
        mask[3, 4, 2:9] = mask[3, 8, 2] = mask[6, 12, 11] = 1
        voxels[3, 4, 2:9] = [0, 0, 30, 60, 60, 60, 0]
    else:
        voxels[:] = 40
    assert_agrees(as_image(voxels), as_image(mask), {"imageType": {"Original": {}}})


def test_every_pattern_of_marching_cubes():
    from radiomics import cShape

    spacing = np.array([2.3, 0.6, 1.1])
    for pattern in range(1, 256):
        cube = np.pad(np.unpackbits(np.uint8(pattern)).reshape(2, 2, 2), ((1, 1), (2, 1), (3, 1)))
        expected = cShape.calculate_coefficients(cube.astype(bool), spacing)[:2]
        assert area_and_volume(cube, spacing) == pytest.approx(expected, rel=1e-9, abs=1e-9)


def test_a_real_xray():
    path = public_data("images/cxr_hannover/png/006f3a8a.png")
    image = read_image(path)[::2, ::2]
    equalised = as_image(equalise(sitk.GetArrayFromImage(image)), image.GetSpacing())
    whole = as_image(np.ones(image.GetSize()[::-1], np.uint8), image.GetSpacing())
    assert_agrees(equalised, whole, preset_parameters(2), extract_features(image, preset="xray"))


def test_part_of_a_real_ct():
    part = np.s_[100:150, 260:310, 26:36]
    image = read_image(public_data("images/ct_tcia/Lung_Dx-A0001_lungkernel.nii.gz"))[part]
    mask = read_image(public_data("images/ct_tcia/Lung_Dx-A0001_threshold_lung_mask.nii.gz"))[part]
    assert_agrees(image, mask, preset_parameters(3), extract_features(image, mask, "ct"))
