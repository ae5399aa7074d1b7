"""Whole studies with images."""

import warnings

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

import wardlink
from image_support import FIRST_ORDER, image_study, sites_with_features, write_ct_series
from support import cohort, message_link, public_data, wardlink_command
from wardlink_client.prediction import PredictionWarning
from wardlink_client.scans.problems import ScanWarning
from wardlink_client.segmentation.pipeline import segment_ct
from wardlink_client.sources import load_rows
from wardlink_common.errors import DataError
from wardlink_common.imaging import screening
from wardlink_common.losses.binary import expit
from wardlink_common.questions.base import Rows
from wardlink_common.segmenter.weights import SegmenterDesign, SegmenterWeights
from wardlink_common.study.segmentation import Segmentation
from wardlink_server.run import run_study
from wardlink_simulations.chest_phantom import chest_phantom
from wardlink_simulations.chest_xray import Scanner, chest_xray
from wardlink_simulations.direct_link import DirectLink

SMALL_CT = (20, 36, 44)


def results_with_features(table, study, features):
    return run_study(study, DirectLink(sites_with_features(table, study, features)), seed=0).results


def test_pure_noise_scores_a_half_at_left_out_sites_only_because_screening_is_nested(monkeypatch):
    table = cohort(patients=450)
    table[["x0", "x1"]] = np.random.default_rng(1).normal(size=(450, 2))
    features = np.random.default_rng(2).normal(size=(450, 1311))
    study = image_study(table, cross_site=True, xray={}, screening={"rule": "p"}, compare=False)
    assert abs(results_with_features(table, study, features)["held_out"]["ensemble"]["c_index"] - 0.5) < 0.05

    nested = screening._screen
    monkeypatch.setattr(screening, "_screen", lambda at, rows, *rest: nested(at, Rows(sites=at.sites), *rest))
    assert results_with_features(table, study, features)["held_out"]["ensemble"]["c_index"] > 0.6


@pytest.mark.parametrize("kind", ["survival", "binary"])
def test_having_been_scanned_is_no_gain(kind):
    table = cohort(patients=900)
    features = np.random.default_rng(2).normal(size=(900, 18))
    features[(table.event == 0) & (table.index % 10 < 7)] = np.nan
    study = image_study(table, kind, xray={"extraction": FIRST_ORDER}, screening={"level": 1})
    found = results_with_features(table, study, features)["imaging"]["cross_validated"]
    assert found["gain"]["low"] < 0 and found["imaging"]["low"] < 0.5 < found["clinical"]["low"]


def test_a_study_completes_when_no_image_feature_passes():
    table = cohort()
    study = image_study(table, xray={"extraction": FIRST_ORDER}, screening={"level": 1e-9}, harmonise="combat")
    found = results_with_features(table, study, np.random.default_rng(2).normal(size=(400, 18)))["imaging"]
    assert found["kept_by_fold"] == [0] * 5 and abs(found["cross_validated"]["gain"]["value"]) < 0.01


def test_masked_messages_give_the_same_model_as_the_run_in_process():
    table = cohort(patients=150)
    features = np.random.default_rng(2).normal(size=(150, 18)) + table[["x0"]].to_numpy()
    study = image_study(table, xray={"extraction": FIRST_ORDER}, harmonise="combat", compare=False)
    sites = sites_with_features(table, study, features)
    direct, masked = (run_study(study, link(sites), seed=0) for link in (DirectLink, message_link))
    assert direct.model.fitted.digest == masked.model.fitted.digest and all(direct.results["imaging"]["kept_by_fold"])


@pytest.fixture(scope="module")
def xray_study(tmp_path_factory):
    """x0 is in the X-rays alone, and each site has its own scanner. s2 is external."""
    folder, table, random = tmp_path_factory.mktemp("xrays"), cohort(patients=360), np.random.default_rng(0)
    scanners = {"s0": Scanner(0.4, 0.01), "s1": Scanner(0.6, 0.02), "s2": Scanner(0.8, 0.03)}
    table["xray"] = [str(folder / f"{patient}.png") if row % 10 else "" for row, patient in enumerate(table.id)]
    for row in table[table.xray != ""].itertuples():
        sitk.WriteImage(sitk.GetImageFromArray(chest_xray(random, expit(row.x0), scanners[row.site], 32)), row.xray)
    table = table.drop(columns="x0")
    extraction = {"equalise": False, "filters": ["original"], "features": {"firstorder": [], "glcm": []}}
    top = {"validation": {"cross_site": False, "external": ["s2"]}}
    study = image_study(table, top=top, xray={"extraction": extraction, "width": 32}, harmonise="combat")
    return folder, table, wardlink.simulate(study, table, site_column="site", out=folder).results


def test_texture_adds_to_the_clinical_model(xray_study):
    folder, _, results = xray_study
    for found in (results["imaging"]["cross_validated"], results["imaging"]["external"]):
        assert found["gain"]["low"] > 0 and found["gain"]["p"] < 0.05 and found["imaging"]["low"] > 0.5
        assert found["gain"]["value"] == pytest.approx(found["both"]["value"] - found["clinical"]["value"], abs=0.02)
    adjusted = pd.read_csv(folder / "coefficients.csv")
    assert adjusted.p.isna().equals(adjusted.term.str.startswith("xray_"))
    assert all(".png" not in (folder / name).read_text() for name in ("results.json", "report.html"))


def test_a_harmonised_model_adapts_to_unlabelled_scans_or_refuses(xray_study):
    folder, table, _ = xray_study
    model = wardlink.load_model(folder / "model.wardlink")
    local = table[(table.site == "s2") & (table.xray != "")].drop(columns=["time", "event"])
    for unready in (model, model.adapted_to(local[:19])):
        with pytest.raises(DataError, match="at least 20 usable scans"):
            unready.predict(local[:1])
    risks = model.adapted_to(local).predict(local)
    assert model.adapted_to(local).predict(local[4:5]).risk.item() == pytest.approx(risks.risk.iloc[4], abs=1e-6)
    trained = table[(table.site == "s0") & (table.xray != "")]
    assert abs(risks.risk.mean() - model.adapted_to(trained).predict(trained).risk.mean()) < 0.07
    with pytest.warns(PredictionWarning, match="no usable xray"):
        assert model.predict(local[:1].assign(xray="")).risk.notna().all()


def write_ct(folder, name, image):
    sitk.WriteImage(image, folder / f"{name}.nrrd")
    return str(folder / f"{name}.nrrd")


def test_a_new_patient_is_scored_from_the_model_file_a_row_and_a_dicom_folder(tmp_path):
    table = cohort(patients=70, sites=2)
    phantoms = [chest_phantom(row, expit(2 * x0), SMALL_CT).ct for row, x0 in enumerate(table.pop("x0"))]
    table["ct"] = [write_ct(tmp_path, row, ct) for row, ct in enumerate(phantoms)]
    study = image_study(table, ct={"required": True, "extraction": FIRST_ORDER}, compare=False)
    trained = wardlink.simulate(study, table, site_column="site", out=tmp_path / "out")
    assert any(name.startswith(("vpo", "rpo")) for name in trained.results["imaging"]["most_kept"])

    elsewhere = tmp_path / "elsewhere"
    write_ct_series(elsewhere / "dicom", phantoms[0])
    table[:2].drop(columns=["time", "event"]).assign(ct=["dicom", ""]).to_csv(elsewhere / "new.csv", index=False)
    done = wardlink_command("predict", tmp_path / "out/model.wardlink", elsewhere / "new.csv", "--out", elsewhere / "r")
    assert done.returncode == 0 and "no usable ct" in done.stderr, done.stderr
    scored, unscanned = pd.read_csv(elsewhere / "r").risk
    assert scored == pytest.approx(trained.model.predict(table[:1]).risk.item(), abs=1e-4) and np.isnan(unscanned)


def test_a_ct_gives_the_same_features_however_its_axes_are_stored(tmp_path):
    ct = chest_phantom(0, 0.5, SMALL_CT).ct
    table = cohort(patients=2).assign(
        ct=[write_ct(tmp_path, axes, sitk.DICOMOrient(ct, axes)) for axes in ("LPS", "SAR")]
    )
    study = image_study(table, ct={"extraction": {"filters": ["wavelet"], "features": {"firstorder": []}}})
    first, second = load_rows(table, study, "Site").terms[:, 8:]
    np.testing.assert_allclose(first, second, rtol=1e-6)
    assert np.isfinite(first[24:]).all()


def test_the_model_file_carries_the_segmenters_weights(tmp_path):
    weights = SegmenterWeights.initial(SegmenterDesign(target="opacities", width=4, size=32), seed=0).file_bytes()
    method = Segmentation(opacities="network", opacity_weights=weights)
    ct, table = chest_phantom(0, 0.5, SMALL_CT).ct, cohort(patients=60).assign(ct="")
    study = image_study(table, ct={"features": ["burden"], "segmentation": method}, compare=False)
    wardlink.simulate(study, table, site_column="site", out=tmp_path)
    saved = wardlink.load_model(tmp_path / "model.wardlink").model.study
    with warnings.catch_warnings(action="ignore", category=ScanWarning):  # an untrained network's lungs are implausible
        burden = load_rows(table[:1].assign(ct=write_ct(tmp_path, "new", ct)), saved, "New").terms[0, -25:-1]
    expected, by_threshold = (segment_ct(ct, each).burden for each in (method, Segmentation()))
    np.testing.assert_allclose(burden, [expected[name] for name in method.burden_names()])
    assert expected["vpo_lungs_hu2"] != by_threshold["vpo_lungs_hu2"]
    assert "base64:" not in (tmp_path / "results.json").read_text()


def test_staff_can_replace_or_reject_flagged_lungs_and_lobes_are_never_guessed(tmp_path, monkeypatch):
    monkeypatch.setenv("WARDLINK_CACHE", str(tmp_path / "cache"))
    phantom = chest_phantom(0, 0.5, SMALL_CT)
    one_lung = write_ct(tmp_path, "one", sitk.Mask(phantom.lungs, phantom.lungs == 1))
    table = cohort(patients=4).assign(
        ct=write_ct(tmp_path, "ct", phantom.ct),
        ct_lungs=["", "", one_lung, "reject"],
        ct_lobes=[write_ct(tmp_path, "lobes", phantom.lobes), "", "", ""],
    )
    method = {"lobes": "masks", "lobe_numbering": "wardlink"}
    study = image_study(table, ct={"features": ["burden"], "segmentation": method})
    with pytest.warns(ScanWarning):
        rows = load_rows(table, study, "Site")
    burden = pd.DataFrame(rows.terms[:, -65:-1], columns=study.feature_groups()["burden"])
    assert burden.vpo_lobe3_hu2.notna().tolist() == [True, False, False, False]
    assert burden.vpo_left_hu2[1] > 0 == np.nan_to_num(burden.vpo_left_hu2[2]) and burden.iloc[3].isna().all()
    assert rows.tallies["ct: implausible lungs"] == rows.tallies["ct: rejected by staff"] == 1
    assert rows.tallies["ct: no lobes, so the lobe features are missing"] == 2
    assert len(list(tmp_path.glob("cache/review/*/overlay.png"))) == 1
    assert not any(file.stat().st_mode & 0o077 for file in tmp_path.glob("cache/**/*.*"))


@pytest.mark.parametrize(
    "top",
    [
        {"validation": {"cross_site": True, "subgroups": {"x3": {"cuts": [0]}}}},
        {"learners": {"use": ["cox"], "fit": "local"}},
        {"learners": {"use": ["cox"], "impute": "neighbours"}},
    ],
)
def test_harmonisation_works_beside_other_options(top):
    table = cohort(patients=450)
    features = np.random.default_rng(2).normal(size=(450, 18)) + 2 * (table[["site"]].to_numpy() == "s0")
    features[:, :3] += table.pop("x0").to_numpy()[:, None]
    top = {"validation": {"cross_site": True}} | top
    study = image_study(table, top=top, xray={"extraction": FIRST_ORDER, "required": True}, harmonise="combat")
    results = results_with_features(table, study, features)
    assert results["held_out"]["ensemble"]["c_index"] > 0.68  # 0.63 without the X-rays
    for group in results["imaging"]["subgroups"].get("x3", {}).values():
        assert group["gain"]["value"] > 0


def test_real_dicom_scans_are_linked_and_measured():
    series = next(path.parent for path in public_data("images/ct_tcia").rglob("*.dcm"))
    xray = next(public_data("images/dicom_samples").rglob("RG1_J2KI*"))
    table = cohort(patients=1).assign(xray=str(xray), ct=str(series))
    rows = load_rows(table, image_study(table, xray={"extraction": FIRST_ORDER}, ct={"features": ["burden"]}), "Site")
    assert rows.terms[0, -2:].tolist() == [1, 1] and np.isfinite(rows.terms).all() and not rows.tallies
