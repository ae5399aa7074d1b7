"""`extract_features`, parameter files and `wardlink radiomics`."""

import gc
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import pdist
from typer.testing import CliRunner

from scans import as_image, textured, textured_images
from wardlink import WardlinkError, extract_features
from wardlink.cli import app
from wardlink_client.radiomics.diameters import diameters
from wardlink_client.radiomics.parameters import from_parameters, read_parameters
from wardlink_client.radiomics.pool import Pool
from wardlink_client.radiomics.preparation import equalise
from wardlink_common.study.extraction import Extraction

PLAIN = {"filters": ["original"]}


@pytest.mark.parametrize(("where", "reason"), [(np.s_[:0], "empty"), ((3, 4, 5), "1 of the 2"), ((3, 4), "one line")])
def test_a_region_too_small_gives_the_same_columns_and_a_reason(where, reason):
    voxels, mask = textured()
    mask[:] = 0
    mask[where] = 1
    features = extract_features(as_image(voxels), as_image(mask), "ct")
    assert tuple(features) == Extraction(preset="ct").feature_names()
    assert np.isnan(list(features.values())).all()
    assert reason in features.reason


def test_too_few_slices_for_the_laplacian_leave_only_its_features_missing():
    features = extract_features(textured_images((3, 12, 12))[0], preset="ct")
    assert {name[:4] for name, value in features.items() if np.isnan(value)} == {"log-"}
    assert "too small" in features.reason


def test_a_mask_of_ones_is_no_mask_and_threads_change_nothing():
    image = textured_images((130, 130))[0]
    ones = as_image(np.ones((130, 130), np.uint8))
    assert extract_features(image, ones, "xray", threads=1) == extract_features(image, preset="xray", threads=3)


def test_values_that_are_not_numbers():
    voxels, mask = textured(dtype=np.float32)
    clean = extract_features(as_image(voxels), as_image(mask), "ct", **PLAIN)
    voxels[0, 0, 0] = np.nan
    assert extract_features(as_image(voxels), as_image(mask), "ct", **PLAIN) == clean
    with pytest.raises(WardlinkError, match="near the region"):
        extract_features(as_image(voxels), as_image(mask), "ct")
    with pytest.raises(WardlinkError, match="in 1 voxels of the region"):
        extract_features(as_image(voxels), preset="ct", **PLAIN)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"preset": "ct", "bin_width": 1e-9}, "Use a wider bin"),
        ({"preset": "ct", "spacing": 1e-3}, "coarser"),
        ({"preset": "xray"}, "is 3D"),
        ({"preset": "mri"}, "'ct' or 'xray'"),
        ({"preset": "ct", "threads": -1}, "at least 1"),
        ({}, "Give either a preset"),
        ({"preset": "ct", "binwidth": 5}, "Did you mean 'bin_width'"),
        ({"params": {"setting": {"distances": [1, 2]}}}, "'distances' may not be"),
        ({"params": {"setting": {"binwidth": 5}}}, "Did you mean 'binWidth'"),
        ({"params": {"setting": {"binWidth": -5}}}, "binWidth: .*greater than 0"),
        ({"params": {"imageType": {"LBP3D": {}}}}, "'LBP3D' is not supported"),
        ({"params": {"imageType": {"Wavelet": {"binWidth": 5}}}}, "'binWidth' is not supported under imageType"),
        ({"params": {"voxelSetting": {}}}, "'voxelSetting' is not supported"),
        ({"params": {"featureClass": {"glcm": ["Contrst"]}}}, "Did you mean 'Contrast'"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(options, cause):
    with pytest.raises(WardlinkError, match=cause):
        extract_features(*textured_images(), **options)


def settings_in(tmp_path, text):
    (tmp_path / "p.yaml").write_text(text)
    return from_parameters(read_parameters(tmp_path / "p.yaml"), 3)


def test_a_leading_zero_does_not_make_a_number_octal(tmp_path):
    settings = settings_in(tmp_path, "setting: {binWidth: 025, label: 010, resegmentRange: [-0100, .5], preCrop: true}")
    assert (settings.bin_width, settings.label, settings.keep, settings.crop) == (25, 10, (-100, 0.5), True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("setting: {binWidth: 2:30}", "'2:30'"),
        ("setting: {binWidth: 2021-13-45}", "not valid YAML"),
        ("setting: {binWidth: yes}", "'binWidth' needs a value"),
        ("setting: {interpolator: true}", "'interpolator' needs a value"),
        ("setting: {normalize: true, removeOutliers: 0}", "removeOutliers: .*greater than 0"),
        ("featureClass: {glcm: false}", "Delete it"),
    ],
)
def test_a_slip_in_a_parameter_file_is_not_taken_for_a_setting(tmp_path, text, cause):
    with pytest.raises(WardlinkError, match=cause):
        settings_in(tmp_path, text)


def test_a_window_hides_metal_outside_the_region():
    voxels, mask = textured()
    found = []
    for metal in (3000, 30000):
        voxels[0, 0, 0] = metal
        found.append(extract_features(as_image(voxels), as_image(mask), "ct", window=(-100, 600), filters=["square"]))
    assert found[0] == found[1]
    assert found[0]["square_firstorder_Maximum"] == pytest.approx(int(voxels[mask > 0].max()) ** 2 / 600)


def test_equalising_spreads_greys_by_rank_whatever_their_scale():
    greys = np.array([[10, 10, 20], [20, 20, 90]])
    for form in (greys.astype(np.uint8), (greys * 300 - 9000).astype(np.int16), greys / 90):
        assert equalise(form).tolist() == [[0, 0, 191], [191, 191, 255]]


@given(st.integers(0, 999), st.sampled_from([(5, 6, 7), (4, 9, 3), (2, 3, 70)]), st.integers(1, 4))
def test_zones_are_scipys_connected_components(seed, shape, levels):
    random = np.random.default_rng(seed)
    voxels, mask = random.integers(0, levels, shape, np.int16) * 25, random.random(shape) < random.uniform(0.3, 1)
    features = extract_features(as_image(voxels), as_image(mask.astype(np.uint8)), "ct", **PLAIN)
    zones = [ndimage.label(mask & (voxels == value), np.ones((3, 3, 3)))[0] for value in np.unique(voxels)]
    sizes = np.concatenate([np.bincount(labels.ravel())[1:] for labels in zones])
    assert features["original_glszm_ZonePercentage"] == pytest.approx(len(sizes) / mask.sum())
    assert features["original_glszm_LargeAreaEmphasis"] == pytest.approx(np.mean(sizes**2))


@given(st.integers(0, 999), st.floats(0.05, 0.9))
def test_the_diameter_is_the_longest_of_all_pairs(seed, share):
    mask = np.random.default_rng(seed).random((4, 5, 6)) < share
    mask[1, 1, 1] = True
    padded, spacing = np.pad(mask, 1), np.array([2.0, 0.6, 1.1])
    vertices = np.concatenate([np.argwhere(np.diff(padded, axis=axis)) + np.eye(3)[axis] / 2 for axis in range(3)])
    assert diameters(padded.view(np.uint8), spacing)[1] == pytest.approx(pdist(vertices * spacing).max())


def test_pooled_memory_is_used_again_only_when_no_view_is_left():
    pool = Pool()
    view = pool.empty((2, 2**20), np.uint8)[1][5:]
    other = pool.empty((2, 2**20), np.uint8)
    assert not np.shares_memory(view, other)
    address = other.ctypes.data
    del other
    assert pool.empty((2**20,), np.uint16).ctypes.data == address


def command(*arguments):
    return CliRunner().invoke(app, ["radiomics", *map(str, arguments)])


def test_the_command_with_a_parameter_file(tmp_path):
    image, mask = textured_images()
    sitk.WriteImage(image, tmp_path / "ct.nrrd")
    sitk.WriteImage(mask, tmp_path / "mask.nii.gz")
    (tmp_path / "p.yaml").write_text(
        "\ufeffimageType:\r\n  LoG: {sigma: [1]}\r\nfeatureClass:\r\n  ngtdm:\r\nsetting:\r\n  binWidth: 1e1\r\n"
    )
    files = tmp_path / "ct.nrrd", "--mask", tmp_path / "mask.nii.gz", "--params", tmp_path / "p.yaml"
    assert command(*files, "--out", tmp_path / "f.csv").exit_code == 0
    row = pd.read_csv(tmp_path / "f.csv").iloc[0].drop(["image", "note"])
    expected = extract_features(image, mask, "ct", filters=["log"], sigmas=[1], bin_width=10, features={"ngtdm": []})
    assert row.to_dict() == pytest.approx(expected)


def test_a_batch_goes_on_past_a_bad_image_and_says_so(tmp_path):
    (tmp_path / "a.png").write_text("damaged")
    sitk.WriteImage(as_image(textured((20, 24), np.uint8)[0]), tmp_path / "b.png")
    result = command(tmp_path / "a.png", tmp_path / "b.png", "--preset", "xray", "--out", tmp_path / "f.csv")
    assert "1 of the 2 images" in str(result.exception)
    table = pd.read_csv(tmp_path / "f.csv")
    assert "Cannot read" in table["note"][0]
    assert table.iloc[:, 2:].notna().sum(axis=1).tolist() == [0, 1311]

    # As when a pattern follows --out by mistake.
    before = (tmp_path / "a.png").read_bytes()
    assert command("--out", tmp_path / "a.png", tmp_path / "b.png", "--preset", "xray").exit_code == 1
    assert (tmp_path / "a.png").read_bytes() == before


def test_an_extraction_frees_its_memory_without_the_garbage_collector():
    image = textured_images((600, 500))[0]
    extract_features(image[:20, :20], preset="xray")
    gc.disable()
    tracemalloc.start()
    try:
        extract_features(image, preset="xray", filters=["wavelet", "log"], sigmas=[1], threads=1)
        assert tracemalloc.get_traced_memory()[0] < 2**20
    finally:
        tracemalloc.stop()
        gc.enable()
