"""Each X-ray here is marked by its mean, so a row's first feature says which one it got."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

from image_support import write_dicom
from wardlink_client.scans import terms as scan_terms
from wardlink_client.scans.problems import ScanWarning
from wardlink_client.sources import load_cohort, load_rows
from wardlink_common.errors import DataError, StudyError
from wardlink_common.policy import Policy
from wardlink_common.study import load_study
from wardlink_simulations.chest_xray import Scanner, chest_xray

MEAN = {"equalise": False, "filters": ["original"], "features": {"firstorder": ["Mean"]}}
ADMITTED = "2021-03-10 12:00"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("WARDLINK_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def study(timed=True, **xray):
    timing = {"start": "admitted", "prediction_time": 1} if timed else {}
    outcome = {"kind": "binary", "event": "died", **timing}
    return load_study(
        {"name": "t", "id": "id", "outcome": outcome, "images": {"xray": {"extraction": MEAN, "width": 8, **xray}}}
    )


def pixels(mean):
    return np.uint8(mean + np.resize([-1, 1], (8, 8)))


def xray(mean, name=None):
    sitk.WriteImage(sitk.GetImageFromArray(pixels(mean)), name or f"{mean}.png")
    return name or f"{mean}.png"


def patients(count=1, **columns):
    return pd.DataFrame({"id": [f"p{row}" for row in range(count)], "admitted": ADMITTED, "died": 0} | columns)


def through_manifest(scans, study, count=1):
    patients(count).to_csv("table.csv", index=False)
    pd.DataFrame(scans).to_csv("xrays.csv", index=False)
    Path("site.toml").write_text('table = "table.csv"\n[images]\nxray = "xrays.csv"\n')
    return load_rows("site.toml", study, "Site")


def test_each_patient_gets_the_latest_frontal_scan_in_the_window():
    random = np.random.default_rng(0)
    means = np.arange(2, 152)
    scans = pd.DataFrame(
        {
            "id": [f"p{number}" for number in random.integers(40, size=150)],
            "path": [xray(mean) for mean in means],
            "hours": random.permutation(np.arange(-75, 75)),
            "view": random.choice(["AP", "pa", "AP Supine", "LL", "lateral", "AP oblique"], 150),
        }
    )
    good = scans.assign(mean=means).query("-24 <= hours <= 24 and view in ['AP', 'pa', 'AP Supine']")
    expected = good.sort_values("hours").groupby("id")["mean"].last().reindex(patients(40).id)
    dated = scans.assign(time=pd.Timestamp(ADMITTED) + pd.to_timedelta(scans.hours, "h")).drop(columns="hours")
    for manifest in (scans, dated[dated.time.dt.hour > 0].combine_first(scans[dated.time.dt.hour == 0])):
        rows = through_manifest(manifest, study(window_hours=48), 40)
        np.testing.assert_allclose(rows.terms[:, 0], expected)
        assert rows.tallies["no usable xray"] == expected.isna().sum() == rows.texts["imaged"].count("no")


@pytest.mark.parametrize(
    ("time", "used"),
    [
        ("2021-03-11 12:00:00", True),
        ("2021-03-11 12:00:01", False),
        ("2021-03-10 12:00:00", True),
        ("2021-03-10 11:59:59", False),
        ("2021-03-11", False),
        ("2021-03-10", True),
    ],
)
def test_the_edges_of_the_window(time, used):
    rows = load_rows(patients(xray=xray(9), xray_time=time), study(window_hours=24), "Site")
    assert rows.terms[0, -1] == used and rows.tallies["xray: outside the window"] == (not used)


def test_the_time_and_view_come_from_the_dicom_header(tmp_path):
    for mean, time, view in [(10, "0800", "PA"), (20, "0900", "AP"), (30, "1000", "LL"), (40, "1300", "AP")]:
        tags = {"AcquisitionDate": "20210311", "AcquisitionTime": time, "ViewPosition": view}
        write_dicom(tmp_path / f"{mean}.dcm", pixels(mean), **tags)
    rows = through_manifest({"id": "p0", "path": [f"{mean}.dcm" for mean in (40, 20, 30, 10)]}, study())
    assert rows.terms.tolist() == [[20, 1]]


def test_a_local_clock_is_never_compared_with_utc(tmp_path):
    """Each scan is an hour after the prediction time, and its clock alone is four hours before it in UTC."""
    admitted, late = "2021-03-10 12:00-05:00", "2021-03-11 13:00"
    with pytest.raises(DataError, match=r"only one of column 'xray_time'.*time zone"):
        load_rows(patients(admitted=admitted, xray=xray(9), xray_time=late), study(), "Site")
    with pytest.raises(DataError, match=r"only one of column 'time' of xrays\.csv"):
        through_manifest({"id": "p0", "path": [xray(9)], "time": f"{late}+05:00"}, study())
    write_dicom(tmp_path / "x.dcm", pixels(9), AcquisitionDate="20210311", AcquisitionTime="1300")
    with pytest.warns(ScanWarning, match="Admissions have a time zone"):
        assert load_rows(patients(admitted=admitted, xray="x.dcm"), study(), "Site").terms[0, -1] == 0
    table = patients(2, admitted=admitted, xray="x.dcm", xray_time=[f"{late}-05:00", "2021-03-11 11:00-05:00"])
    assert load_rows(table, study(), "Site").terms[:, -1].tolist() == [0, 1]


def test_a_scan_of_unknown_time_is_not_used_and_several_need_a_prediction_time():
    with pytest.warns(ScanWarning, match="time unknown"):
        assert load_rows(patients(xray=xray(9)), study(), "Site").terms[0, -1] == 0
    with pytest.raises(DataError, match="several scans"):
        through_manifest({"id": "p0", "path": [xray(9), xray(10)]}, study(timed=False))


def test_an_unreadable_scan_is_listed_at_the_site_and_only_counted_in_the_cohort(tmp_path):
    (tmp_path / "smith.png").write_bytes(b"not an image")
    table = patients(14, xray=["smith.png", "absent.png", "", *(xray(mean) for mean in range(10, 21))])
    with pytest.warns(ScanWarning, match="smith.png"):
        cohort = load_cohort(table, study(timed=False, required=True), Policy(), "Site")
    assert cohort.tallies == {"xray: unreadable": 2, "left out: no usable xray": 3} and cohort.patients == 11
    [listing] = (tmp_path / "cache" / "problems").iterdir()
    assert pd.read_csv(listing)[["id", "path"]].to_numpy().tolist() == [["p0", "smith.png"], ["p1", "absent.png"]]


def test_an_earlier_scan_stands_in_for_an_unreadable_one():
    with pytest.warns(ScanWarning):
        rows = through_manifest({"id": "p0", "path": [xray(9), "absent.png"], "hours": [1, 2]}, study())
    assert rows.terms.tolist() == [[9, 1]]


def test_a_mistake_in_the_set_up_stops_the_site():
    with pytest.raises(DataError, match=r"no xray can be used.*No such file"):
        load_rows(patients(10, xray=[f"moved/{row}.png" for row in range(10)]), study(timed=False), "Site")
    with pytest.raises(DataError, match="column 'xray' is missing"):
        load_rows(patients(), study(), "Site")
    with pytest.raises(DataError, match=r"no id in xrays\.csv is in the table"):
        through_manifest({"id": ["other"], "path": xray(9), "hours": 0}, study())


def test_a_missing_file_is_not_called_undated():
    with pytest.warns(ScanWarning, match="no such file"):
        assert load_rows(patients(xray="moved.dcm"), study(), "Site").tallies["xray: unreadable"] == 1


def test_one_bad_scan_is_one_failure_however_many_rows_share_it():
    with pytest.warns(ScanWarning, match="lists 1 problem"):
        rows = load_rows(patients(id=["p0"] * 10, xray="absent.png"), study(timed=False), "Site")
    assert not rows.terms[:, -1].any()


def test_the_cache_resumes_and_follows_content_and_settings(monkeypatch):
    measured, measure = [], scan_terms.measure_xray

    def counting(scan, files):
        if len(measured) == 2 and stop:
            raise KeyboardInterrupt
        measured.append(files["image"].name)
        return measure(scan, files)

    def means(files, **settings):
        return load_rows(patients(len(files), xray=files), study(False, **settings), "Site").terms[:, 0].tolist()

    monkeypatch.setattr(scan_terms, "measure_xray", counting)
    files, stop = [xray(10), xray(20), xray(30)], True
    with pytest.raises(KeyboardInterrupt):
        means(files)
    stop = False
    assert means(files) == [10, 20, 30] and measured == files
    assert means([shutil.copy("10.png", "moved.png")], required=True) == [10] and len(measured) == 3
    assert means([xray(40, "10.png")]) == [40]
    assert means(["20.png"], extraction=MEAN | {"window": [0, 5]}) == [5]


def test_headers_that_are_alike_do_not_share_features(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    table = patients(2, xray=[xray(10, "a/scan.mhd"), xray(20, "b/scan.mhd").replace("/", "\\")])
    with warnings.catch_warnings(action="error"):
        assert load_rows(table, study(timed=False), "Site").terms[:, 0].tolist() == [10, 20]


def test_a_fine_dicom_xray_and_a_coarse_png_of_it_agree(tmp_path):
    coarse = chest_xray(np.random.default_rng(0), 0.5, Scanner(blur=2), 128)
    write_dicom(tmp_path / "fine.dcm", coarse.repeat(3, 0).repeat(3, 1), PixelSpacing=[0.14, 0.14])
    sitk.WriteImage(sitk.GetImageFromArray(coarse), "coarse.png")
    extraction = {"filters": ["original", "log"], "sigmas": [2.5], "features": {"firstorder": ["Energy", "Variance"]}}
    for width, alike in ((32, True), ("stored", False)):
        settings = study(False, extraction=extraction, width=width)
        fine, png = load_rows(patients(2, xray=["fine.dcm", "coarse.png"]), settings, "Site").terms
        assert np.allclose(fine, png, rtol=0.02) == alike


def test_a_mask_picks_the_region():
    picture, mask = np.full((16, 16), 200, np.uint8), np.zeros((16, 16), np.uint8)
    picture[:, :12], mask[2:14, :8] = 30, 255
    for name, array in (("chest.png", picture), ("lungs.png", mask)):
        sitk.WriteImage(sitk.GetImageFromArray(array), name)
    with pytest.warns(ScanWarning, match="needs a path for 'mask'"):
        rows = load_rows(patients(2, xray="chest.png", xray_mask=["lungs.png", ""]), study(False, region="mask"), "S")
    np.testing.assert_allclose(rows.terms, [[30, 1], [np.nan, 0]])


@pytest.mark.parametrize(
    ("images", "message"),
    [
        ({}, r"add \[images.xray\]"),
        ({"xray": {"window_hours": 5}}, "prediction_time"),
        ({"xray": {"extraction": {"preset": "ct"}}}, "must be 'xray'"),
        ({"ct": {}, "screening": {"adjust_for": ["agee"]}}, "Did you mean 'age'"),
    ],
)
def test_a_faulty_images_table_is_refused(images, message):
    outcome = {"kind": "binary", "event": "died"}
    with pytest.raises(StudyError, match=message):
        load_study({"name": "t", "id": "id", "outcome": outcome, "features": {"age": {}}, "images": images})
