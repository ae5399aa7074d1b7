import itertools

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

import wardlink
from support import public_data
from wardlink_client.segmentation.grids import block_means, dilate, erode, spread_blocks
from wardlink_client.segmentation.lungs import find_lungs
from wardlink_client.segmentation.scan import Scan
from wardlink_simulations.chest_phantom import chest_phantom

voxels = sitk.GetArrayFromImage
SPACING = np.array([5.0, 4.0, 4.0])
Z, Y, X = np.ix_(
    *((np.arange(count) - (count - 1) / 2) * step for count, step in zip((60, 72, 90), SPACING, strict=True))
)


def dice(found, truth):
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def ellipsoid(centre, radii):
    return (
        sum(((axis - middle) / radius) ** 2 for axis, middle, radius in zip((Z, Y, X), centre, radii, strict=True)) < 1
    )


def chest(apart=75):
    right, left = ellipsoid((0, 0, -apart), (125, 80, 58)), ellipsoid((0, 0, apart), (125, 80, 58))
    hu = np.where(ellipsoid((0, 0, 0), (np.inf, 115, 165)), 30, -1000)
    hu[right | left] = -850
    return hu, right, left


@pytest.mark.parametrize(
    ("seed", "severity", "shape"), [(0, 0, (32, 48, 56)), (1, 0.5, (60, 160, 190)), (2, 0.9, (40, 64, 76))]
)
def test_phantom_lungs_are_found_without_trachea_or_table(seed, severity, shape):
    phantom = chest_phantom(seed, severity, shape)
    result = wardlink.segment(phantom.ct)
    found, truth = voxels(result.lungs), voxels(phantom.lungs)
    assert dice(found == 1, truth == 1) > 0.95
    assert dice(found == 2, truth == 2) > 0.95
    above_carina = found[2 * shape[0] // 3 :]
    assert not above_carina[..., shape[2] // 2].any()
    assert not result.flags
    if severity:
        assert dice(voxels(result.opacities) > 0, voxels(phantom.opacities) > 0) > 0.7
    else:
        assert voxels(result.opacities).sum() < 0.002 * (truth > 0).sum()


def test_every_axis_order_and_flip_gives_the_same_array():
    ct = chest_phantom(0, shape=(12, 14, 16)).ct
    for order in itertools.permutations(("LR", "PA", "SI")):
        for letters in itertools.product(*order):
            turned = sitk.DICOMOrient(ct, "".join(letters))
            scan = Scan(turned)
            assert np.array_equal(scan.hu, voxels(ct))
            assert scan.spacing.tolist() == list(ct.GetSpacing()[::-1])
            assert np.array_equal(voxels(scan.as_image(scan.hu)), voxels(turned))


@pytest.mark.parametrize("orientation", ["LPS", "RAI", "SLA"])
def test_dice_on_the_chest_imaging_platform_scan(orientation):
    folder = public_data("images/ct_cip")
    ct, labels = (sitk.DICOMOrient(sitk.ReadImage(folder / name), orientation) for name in ("ct-64.nrrd", "lm-64.nrrd"))
    found, thirds = voxels(wardlink.segment(ct).lungs), voxels(labels) & 255
    assert dice(found == 1, np.isin(thirds, [12, 13, 14])) > 0.95
    assert dice(found == 2, np.isin(thirds, [9, 10, 11])) > 0.95


@pytest.mark.parametrize("apart", [57, 50])
def test_touching_lungs_are_parted(apart):
    hu, right, left = chest(apart)
    found = find_lungs(hu, SPACING)
    assert dice(found == 1, right) > 0.96
    assert dice(found == 2, left) > 0.96


def test_consolidation_against_the_side_wall_is_lung():
    hu, right, _ = chest()
    dense = right & ellipsoid((10, 0, -125), (30, 30, 35))
    hu[dense] = 30
    assert (find_lungs(hu, SPACING)[dense] == 1).mean() > 0.6


def test_consolidation_against_the_back_is_lung():
    hu, right, left = chest()
    wall = ellipsoid((0, 0, -75), (137, 92, 70)) & ~ellipsoid((0, 0, -75), (129, 84, 62))
    hu[wall & (Z % 25 < 10) & (X < -30)] = 600
    dense = right & (Y > 50)
    hu[dense] = 30
    found = find_lungs(hu, SPACING)
    assert (found[dense] == 1).mean() > 0.75
    assert dice(found > 0, right | left) > 0.97


def test_gas_below_the_diaphragm_is_not_lung():
    hu, right, left = chest()
    hu[(right | left) & (Z < -60)] = 30
    stomach = ellipsoid((-105, 0, 60), (25, 35, 35))
    hu[stomach] = -1000
    assert not find_lungs(hu, SPACING)[stomach].any()


def test_a_field_of_view_that_cuts_a_lung():
    hu, right, _ = chest()
    assert dice(find_lungs(hu[:, :, 15:], SPACING) == 1, right[:, :, 15:]) > 0.96


@pytest.mark.parametrize("side", [1, 2])
def test_a_single_lung_is_named_and_flagged(side):
    hu, *lungs = chest()
    hu[lungs[2 - side]] = 30
    ct = sitk.GetImageFromArray(hu.astype(np.int16))
    ct.SetSpacing(SPACING[::-1])
    result = wardlink.segment(ct)
    assert dice(voxels(result.lungs) == side, lungs[side - 1]) > 0.96
    assert "Dense lung may be missing" in result.flags[0]


def test_an_airless_apex_is_flagged():
    hu, right, _ = chest()
    hu[right & (Z > 80)] = 30
    ct = sitk.GetImageFromArray(hu.astype(np.int16))
    ct.SetSpacing(SPACING[::-1])
    [flag] = wardlink.segment(ct).flags
    assert "missing at its apex" in flag


@pytest.mark.parametrize(
    ("spacing", "radius"), [((5, 4, 4), 8), ((3.99, 4.171872, 4.171872), 4.171872), ((9, 1, 2), 5)]
)
def test_balls_reach_as_far_as_scipys_distances_say(spacing, radius):
    mask, spacing = np.random.default_rng(0).random((9, 14, 12)) < 0.02, np.array(spacing, float)
    near = ndimage.distance_transform_edt(~mask, spacing) < radius + 1e-9
    assert np.array_equal(dilate(mask, spacing, radius), near)
    deep = ndimage.distance_transform_edt(np.pad(~mask, 1), spacing)[1:-1, 1:-1, 1:-1] > radius + 1e-9
    assert np.array_equal(erode(~mask, spacing, radius), deep) and deep.any()


def test_the_size_of_a_slab_changes_no_mask(monkeypatch):
    ct = chest_phantom(0, 0.5, (203, 48, 56)).ct
    whole = wardlink.segment(ct)
    monkeypatch.setattr("wardlink_client.segmentation.grids._SLAB", 17_000)
    parts = wardlink.segment(ct)
    assert np.array_equal(voxels(parts.lungs), voxels(whole.lungs))
    assert np.array_equal(voxels(parts.opacities), voxels(whole.opacities))


def test_block_means_keep_a_short_last_block():
    values, factors = np.random.default_rng(0).normal(size=(5, 7, 4)), np.array([2, 3, 1])
    means = block_means(values, factors)
    for z, y, x in np.ndindex(*means.shape):
        assert means[z, y, x] == pytest.approx(values[2 * z : 2 * z + 2, 3 * y : 3 * y + 3, x].mean(), abs=1e-6)
    assert spread_blocks(means, factors, values.shape)[4, 6, 3] == means[2, 2, 3]
