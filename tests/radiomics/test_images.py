"""Images and masks as they really arrive."""

from datetime import datetime

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image

from scans import as_image, textured, textured_images
from support import public_data
from wardlink_client.images import read_image, read_mask, region_of
from wardlink_client.images.dicom_files import dicom_facts
from wardlink_common.errors import DataError

GREY = np.random.default_rng(0).integers(0, 256, (12, 10), np.uint8)
VOLUME = np.random.default_rng(1).integers(0, 3000, (6, 8, 7), np.uint16)


def pixels(source):
    return sitk.GetArrayFromImage(read_image(source))


def write_dicom(path, stored, photometric="MONOCHROME2", bits=12, compress=False, **tags):
    file = pydicom.Dataset()
    file.SOPClassUID = pydicom.uid.CTImageStorage
    file.set_pixel_data(stored, photometric, bits)
    file.update({"SeriesInstanceUID": "1.2.3", **tags})
    if compress:
        file.compress(pydicom.uid.RLELossless, encoding_plugin="pydicom")
    file.save_as(path, enforce_file_format=True)
    return path


def write_slice(path, stored, z, y=0.0, **tags):
    place = {"ImagePositionPatient": [-5, y, z], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
    write_dicom(path, stored, PixelSpacing=[0.8, 0.6], RescaleSlope=1, RescaleIntercept=-1024, **place | tags)


@pytest.fixture
def series(tmp_path):
    for name, index in enumerate([3, 0, 5, 1, 4, 2]):
        write_slice(tmp_path / f"IM{name}", VOLUME[index], 10 + 2.5 * index, InstanceNumber=name, compress=index % 2)
    return tmp_path


def test_a_series_is_sorted_by_position_and_clutter_is_left_out(series):
    write_slice(series / "copy.dcm", VOLUME[2], 15)
    write_slice(series / "scout.dcm", VOLUME[0], 99, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    write_dicom(series / "dose.dcm", GREY, bits=8, SeriesInstanceUID="1.2.9")
    (series / "notes.txt").write_text("not an image")
    image = read_image(series)
    assert np.array_equal(sitk.GetArrayFromImage(image), VOLUME.astype(int) - 1024)
    assert (image.GetSpacing(), image.GetOrigin()) == ((0.6, 0.8, 2.5), (-5, 0, 10))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda at: (at / "IM0").unlink(), "gap of 5 mm after 15 mm"),
        (lambda at: write_slice(at / "more", VOLUME[0], 26), "unevenly spaced"),
        (lambda at: write_slice(at / "more", VOLUME[0], 15), "different slices at 15 mm"),
        (lambda at: write_slice(at / "more", VOLUME[0], 25, y=2), "sheared"),
        (lambda at: [write_slice(at / f"b{z}", VOLUME[0], z, SeriesInstanceUID="1.4") for z in range(3)], "several"),
        (lambda at: (at / "IM1").write_bytes((at / "IM1").read_bytes()[:-20]), "Cannot read the DICOM image .*IM1"),
        (lambda at: (at / "IM1").write_bytes((at / "IM1").read_bytes()[:500]), "IM1"),
        (lambda at: (at / "last.dcm").write_bytes(b""), "last.dcm"),
    ],
)
def test_a_faulty_series_is_refused(series, damage, cause):
    damage(series)
    with pytest.raises(DataError, match=cause):
        read_image(series)


@pytest.mark.parametrize("tags", [{}, {"PresentationLUTShape": "INVERSE"}])
def test_monochrome1_is_inverted_once(tmp_path, tags):
    assert np.array_equal(pixels(write_dicom(tmp_path / "x.dcm", 4095 - VOLUME[0], "MONOCHROME1", **tags)), VOLUME[0])


def test_view_and_time(tmp_path):
    tags = {"ViewPosition": "AP", "StudyDate": "20200301", "ContentDate": "20200302", "ContentTime": "0930"}
    facts = dicom_facts(write_dicom(tmp_path / "x.dcm", VOLUME[0], **tags))
    assert (facts.view, facts.acquired) == ("AP", datetime(2020, 3, 2, 9, 30))


def test_real_dicom_reads_as_in_itk():
    samples, folder = public_data("images/dicom_samples"), public_data("images/ct_tcia/Lung_Dx-A0002_B70f_dicom")
    for name in ("693_J2KR.dcm", "JPEG-LL.dcm", "RG3_J2KI.dcm", "eCT_Supplemental.dcm"):
        theirs = sitk.GetArrayFromImage(sitk.ReadImage(samples / name)).squeeze()
        theirs = theirs[::-1] if theirs.ndim == 3 else theirs  # ITK leaves frames in the file's order
        assert np.abs(pixels(samples / name) - theirs.astype(int)).max() <= name.endswith("KI.dcm"), name
    ours, theirs = read_image(folder), sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(folder))
    assert np.array_equal(sitk.GetArrayViewFromImage(ours), sitk.GetArrayViewFromImage(theirs))
    assert ours.GetOrigin() + ours.GetSpacing() == pytest.approx(theirs.GetOrigin() + theirs.GetSpacing())


@pytest.mark.parametrize("name", ["RGB.png", "RGBA.PNG", "LA.png", "P.png", "L.tif", "RGB.tiff"])
def test_a_grey_picture_in_any_form(tmp_path, name):
    Image.fromarray(GREY).convert(name.split(".")[0]).save(tmp_path / name, dpi=(300, 300))
    assert np.array_equal(pixels(tmp_path / name), GREY)
    assert read_image(tmp_path / name).GetSpacing() == (1, 1)


def test_sixteen_bits_jpeg_and_colour(tmp_path):
    Image.fromarray(VOLUME[0]).save(tmp_path / "deep.png")
    assert np.array_equal(pixels(tmp_path / "deep.png"), VOLUME[0])
    Image.fromarray(GREY).convert("RGB").save(tmp_path / "x.jpg", quality=100)
    assert np.abs(pixels(tmp_path / "x.jpg") - GREY.astype(int)).max() <= 2
    Image.fromarray(np.dstack([GREY, GREY[::-1], GREY])).save(tmp_path / "photo.png")
    with pytest.raises(DataError, match="colour"):
        read_image(tmp_path / "photo.png")


@pytest.mark.parametrize(("name", "channels"), [("x.png", 2), ("x.png", 3), ("x.tif", 3)])
def test_several_channels_of_sixteen_bits_are_not_cut_to_eight(tmp_path, name, channels):
    sitk.WriteImage(sitk.GetImageFromArray(np.dstack([VOLUME[0]] * channels), isVector=True), tmp_path / name)
    with pytest.raises(DataError, match="plain grey"):
        read_image(tmp_path / name)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_volume_of_one_slice_is_a_2d_image(axis):
    assert np.array_equal(pixels(as_image(np.expand_dims(GREY, axis))), GREY)


@pytest.mark.parametrize("name", ["x.nii", "x.nii.gz", "x.nrrd", "x.mha"])
def test_volumes_whole_and_cut_short(tmp_path, name):
    sitk.WriteImage(as_image(VOLUME), tmp_path / name)
    assert np.array_equal(pixels(tmp_path / name), VOLUME)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-60])
    with pytest.raises(DataError, match=name):
        read_image(tmp_path / name)


def test_a_zipped_nifti_is_not_mixed_up_with_a_plain_one_of_the_same_name(tmp_path):
    sitk.WriteImage(as_image(VOLUME), tmp_path / "x.nii.gz")
    sitk.WriteImage(as_image(VOLUME + 1), tmp_path / "x.nii")
    assert np.array_equal(pixels(tmp_path / "x.nii.gz"), VOLUME)
    assert np.array_equal(pixels(tmp_path / "x.nii"), VOLUME + 1)


def test_an_array_is_refused_since_it_has_no_spacing():
    with pytest.raises(DataError, match="GetImageFromArray"):
        read_image(VOLUME)


@pytest.mark.parametrize("name", ["x.png", "x.dcm", "x.nii.gz", "x.docx"])
def test_a_missing_or_foreign_file_is_named(tmp_path, name):
    with pytest.raises(DataError, match="no such file"):
        read_image(tmp_path / name)
    (tmp_path / name).write_text("no image\n" * 50)
    with pytest.raises(DataError, match=name):
        read_image(tmp_path / name)


def test_a_path_that_the_system_refuses(tmp_path):
    with pytest.raises(DataError, match="too long"):
        read_image(tmp_path / ("x" * 300))


def rounded(mask):
    mask.SetOrigin((0.004, -0.003, 0.01))
    mask.SetSpacing((0.7001, 0.8999, 2.1002))
    return mask


@pytest.mark.parametrize(
    "change",
    [
        lambda mask: sitk.DICOMOrient(mask, "RAS"),
        lambda mask: sitk.DICOMOrient(mask, "IRP"),
        lambda mask: sitk.DICOMOrient(mask[:, :, 2:], "AIL"),
        lambda mask: mask * 255,
        lambda mask: sitk.Cast(mask, sitk.sitkFloat32) * 0.0039,
        rounded,
    ],
)
def test_the_same_mask_in_another_form(change):
    image, mask = textured_images()
    assert np.array_equal(region_of(read_mask(change(mask), image)), textured()[1])


@pytest.mark.parametrize("origin", [(0.35, 0, 0), (0, 0, 21)])
def test_a_mask_elsewhere_is_refused_with_both_geometries(origin):
    image, mask = textured_images()
    mask.SetOrigin(origin)
    with pytest.raises(DataError, match=r"(?s)image: size \(13, 16, 9\).*mask:  size"):
        read_mask(mask, image)


def test_a_drawn_mask_fits_a_dicom_xray_by_size(tmp_path):
    image = read_image(write_dicom(tmp_path / "x.dcm", GREY, bits=8, ImagerPixelSpacing=[0.14, 0.14]))
    Image.fromarray(np.dstack([GREY > 99, GREY < 0, GREY < 0]).astype(np.uint8) * 255).save(tmp_path / "red.png")
    assert np.array_equal(region_of(read_mask(tmp_path / "red.png", image)), GREY > 99)
    with pytest.raises(DataError, match="does not lie"):
        read_mask(as_image(GREY[:5]), image)


def test_several_labels_are_listed():
    labels = as_image(GREY % 3)
    assert np.array_equal(region_of(labels, 2), GREY % 3 == 2)
    with pytest.raises(DataError, match="several labels: 1, 2"):
        region_of(labels)
    assert not region_of(as_image(GREY % 2 * 2), 1).any()
    assert np.array_equal(region_of(as_image(GREY % 2 * 255), 1), GREY % 2)
