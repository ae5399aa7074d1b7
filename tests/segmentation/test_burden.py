import hashlib
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from PIL import Image

import wardlink
from support import wardlink_command
from wardlink_client.images.grids import on_grid_of
from wardlink_client.segmentation.pipeline import Supplied, segment_ct
from wardlink_common.study.segmentation import Segmentation
from wardlink_simulations.chest_phantom import chest_phantom

voxels = sitk.GetArrayFromImage
LOBES_OF = {"lungs": [1, 2, 3, 4, 5], "right": [1, 2, 3], "left": [4, 5]} | {f"lobe{n}": [n] for n in range(1, 6)}
BANDS = {1: (-np.inf, -750), 2: (-750, -300), 3: (-300, 50), 4: (50, np.inf)}
AS_LUNGMASK = np.array([0, 3, 4, 5, 1, 2], np.uint8)


@pytest.fixture(scope="module")
def phantom():
    return chest_phantom(3, 0.4)


@pytest.mark.parametrize("seed", range(3))
def test_burden_equals_a_count_region_by_region(phantom, seed):
    random = np.random.default_rng(seed)
    lobes = voxels(phantom.lobes)
    hu = random.choice([-1000, -751, -750, -301, -300, 49, 50, 400], lobes.shape).astype(np.int16)
    opaque = random.random(lobes.shape) < 0.3
    images = [sitk.GetImageFromArray(array) for array in (hu, lobes, opaque.astype(np.uint8) * 255)]
    spacing = random.uniform(0.5, 6, 3)
    for image in images:
        image.SetSpacing(spacing)
    burden = wardlink.segment(images[0], lobes=sitk.DICOMOrient(images[1], "ASR"), opacities=images[2]).burden
    assert len(burden) == 64
    for region, labels in LOBES_OF.items():
        for band, (low, high) in BANDS.items():
            part = np.isin(lobes, labels) & (hu >= low) & (hu < high)
            assert burden[f"vpo_{region}_hu{band}"] == pytest.approx(opaque[part].sum() * spacing.prod() / 1000)
            assert burden[f"rpo_{region}_hu{band}"] == pytest.approx(opaque[part].mean())


def test_other_numberings_give_the_same_lobes(phantom):
    ours = voxels(phantom.lobes)
    organs = np.where(ours, AS_LUNGMASK[ours] + 9, 51).astype(np.uint8)
    for numbering, labels in (("lungmask", AS_LUNGMASK[ours]), ("totalsegmentator", organs)):
        result = wardlink.segment(phantom.ct, lobes=on_grid_of(phantom.ct, labels), lobe_numbering=numbering)
        assert np.array_equal(voxels(result.lobes), ours)


def test_a_wrongly_declared_numbering_is_refused(phantom):
    theirs = AS_LUNGMASK[voxels(phantom.lobes)]
    for lobes, numbering, message in (
        (on_grid_of(phantom.ct, theirs), None, "lie as in 'lungmask'"),
        (phantom.lobes, "lungmask", "lie as in 'wardlink'"),
        (phantom.lobes, "totalsegmentator", "are 10 to 14"),
        (phantom.lungs, None, "holds the labels 0, 1, 2,"),
        (phantom.lobes, "mine", "lobe_numbering"),
    ):
        with pytest.raises(wardlink.WardlinkError, match=message):
            wardlink.segment(phantom.ct, lobes=lobes, lobe_numbering=numbering)


def test_lobes_are_never_guessed(phantom):
    result = wardlink.segment(phantom.ct)
    assert result.lobes is None
    assert {name for name, value in result.burden.items() if name.startswith("vpo") and not np.isnan(value)} == {
        name for name in Segmentation().burden_names() if name.startswith("vpo")
    }
    with pytest.raises(wardlink.WardlinkError, match="takes lobes from masks"):
        segment_ct(phantom.ct, Segmentation(lobes="masks", lobe_numbering="wardlink"))


def test_one_of_two_prediction_models_is_not_chosen_silently(phantom):
    with pytest.raises(wardlink.WardlinkError, match="several prediction models"):
        wardlink.segment(phantom.ct, model=["a.wardlink", "b.wardlink"])


def test_staff_can_replace_the_lungs(phantom):
    truth = voxels(phantom.lungs)
    for mask in (phantom.lungs, on_grid_of(phantom.ct, (truth > 0).astype(np.uint8) * 255)):
        assert np.array_equal(voxels(wardlink.segment(phantom.ct, lungs=mask).lungs), truth)
    swapped = on_grid_of(phantom.ct, np.array([0, 2, 1], np.uint8)[truth])
    assert "patient's left" in wardlink.segment(phantom.ct, lungs=swapped).flags[0]


def test_supplied_opacities_extend_found_lungs_only_where_they_touch(phantom):
    hu, opaque = voxels(phantom.ct), (voxels(phantom.lungs) == 2) & (np.arange(48)[:, None] > 30)
    hu[opaque] = 30
    marked = opaque.astype(np.uint8)
    marked[:, :2, :20] = 1
    result = wardlink.segment(on_grid_of(phantom.ct, hu), opacities=on_grid_of(phantom.ct, marked))
    assert np.array_equal(voxels(result.opacities), opaque)
    assert (voxels(result.lungs)[opaque] == 2).all()
    assert "outside the lungs" in result.flags[0]


def test_an_opacity_mask_of_several_labels_is_refused_with_a_remedy_that_exists(phantom):
    with pytest.raises(wardlink.WardlinkError, match=r"several labels: 1, 2\. Save the opacities under one label"):
        wardlink.segment(phantom.ct, opacities=phantom.lungs)


def test_a_result_outlives_changes_to_the_callers_image(phantom):
    ct = on_grid_of(phantom.ct, voxels(phantom.ct))
    result = wardlink.segment(ct)
    before = result.overlay()
    ct *= 0
    assert result.overlay() == before


def test_a_scan_without_lungs_has_no_burden(phantom):
    result = wardlink.segment(on_grid_of(phantom.ct, np.where(voxels(phantom.lungs), np.int16(30), voxels(phantom.ct))))
    assert "mL" in result.flags[0] or result.flags == ("No lungs were found.",)
    result = wardlink.segment(phantom.ct[:, :, :2])
    assert result.flags == ("No lungs were found.",)
    assert np.isnan(list(result.burden.values())).all()
    assert result.overlay().startswith(b"\x89PNG")


def test_images_that_are_no_ct_are_refused(phantom):
    holed = voxels(phantom.ct).astype(np.float32)
    holed[3, 4, 5] = np.nan
    in_metres = sitk.Image(phantom.ct)
    in_metres.SetSpacing(np.divide(phantom.ct.GetSpacing(), 1000))
    for image, message in (
        (in_metres, "size in mm"),
        (phantom.ct[:, :, 10], "single slice"),
        (phantom.ct + 1024, "Hounsfield"),
        (on_grid_of(phantom.ct, holed), "not numbers"),
    ):
        with pytest.raises(wardlink.WardlinkError, match=message):
            wardlink.segment(image)


def test_lungmask_gets_only_the_pinned_local_weights(phantom, tmp_path, monkeypatch):
    weights, calls = tmp_path / "lobes.pth", []
    weights.write_bytes(b"weights")

    def inferer(**options):
        calls.append(options["modelpath"])
        return SimpleNamespace(apply=lambda hu: AS_LUNGMASK[voxels(phantom.lobes)])

    monkeypatch.setitem(sys.modules, "lungmask", SimpleNamespace(LMInferer=inferer))
    method = Segmentation(lobes="lungmask", lungmask_sha256=hashlib.sha256(b"weights").hexdigest())
    result = segment_ct(phantom.ct, method, Supplied(lungmask_weights=weights))
    assert np.array_equal(voxels(result.lobes), voxels(phantom.lobes))
    weights.write_bytes(b"others")
    with pytest.raises(wardlink.WardlinkError, match="SHA-256 differs"):
        segment_ct(phantom.ct, method, Supplied(lungmask_weights=weights))
    assert calls == [str(weights)]


def test_the_command_writes_masks_on_the_scans_own_grid(phantom, tmp_path):
    ct, out = sitk.DICOMOrient(phantom.ct, "RAI"), tmp_path / "out"
    sitk.WriteImage(ct, tmp_path / "ct.nii.gz")
    sitk.WriteImage(phantom.lobes, tmp_path / "lobes.nrrd")
    done = wardlink_command("segment", tmp_path / "ct.nii.gz", "--lobes", tmp_path / "lobes.nrrd", "--out", out)
    assert done.returncode == 0, done.stderr
    assert "threshold baseline" in done.stdout
    lungs = sitk.ReadImage(out / "lungs.nii.gz")
    assert lungs.GetDirection() == ct.GetDirection()
    assert np.array_equal(voxels(sitk.DICOMOrient(lungs, "LPS")), voxels(phantom.lungs))
    burden, opaque = pd.read_csv(out / "burden.csv"), voxels(sitk.ReadImage(out / "opacities.nii.gz"))
    assert burden.shape == (1, 64)
    assert burden.filter(like="vpo_lungs").to_numpy().sum() == pytest.approx(
        opaque.sum() * np.prod(ct.GetSpacing()) / 1000
    )
    assert Image.open(out / "overlay.png").width > 1000
    with pytest.raises(wardlink.WardlinkError, match="would replace the input"):
        wardlink.segment(ct, lobes=out / "lobes.nii.gz", out=out)
    with pytest.raises(wardlink.WardlinkError, match="would not match"):
        wardlink.segment(ct, out=out)
