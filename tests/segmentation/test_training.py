import json

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import SimpleITK as sitk
import torch

import wardlink
from image_support import image_study, write_ct_series
from support import cohort, message_link
from wardlink_client.gate import RefusedError
from wardlink_client.segmentation import training
from wardlink_client.segmentation.labelled import labelled_problems, read_example
from wardlink_common.policy import Policy
from wardlink_common.questions.base import Rows
from wardlink_common.questions.segmenter import SegmenterUpdate
from wardlink_common.segmenter.weights import SegmenterDesign, SegmenterWeights, first_weights, read_weights
from wardlink_common.study import load_study
from wardlink_common.study.segmentation import Segmenter
from wardlink_server.run import run_study
from wardlink_simulations.chest_phantom import chest_phantom
from wardlink_simulations.direct_link import DirectLink
from wardlink_simulations.sites import simulated_sites

voxels = sitk.GetArrayFromImage
TINY = {"width": 4, "size": 32, "rounds": 1, "steps": 10, "batch": 4, "learning_rate": 0.01}
SHAPE = (20, 36, 42)


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Site a has two blocks of two patients, and b and c one each. Paths are relative to the tables."""
    folder, rows = tmp_path_factory.mktemp("scans"), []
    for number, site in enumerate("aaaabbbcc"):
        phantom = chest_phantom(number, 0.5, SHAPE)
        paths = {"ct": f"{number}.nrrd", "mask": f"{number}_mask.nrrd", "lobes": f"{number}_lobes.nrrd"}
        for image, path in zip((phantom.ct, phantom.opacities, phantom.lobes), paths.values(), strict=True):
            sitk.WriteImage(image, folder / path)
        rows.append({"id": f"p{number}", "site": site, **paths})
    for site, table in pd.DataFrame(rows).groupby("site"):
        table.to_csv(folder / f"{site}.csv", index=False)
    return sorted(folder.glob("*.csv"))


def definition(**plan):
    return {"name": "outline", "id": "id", "segmenter": TINY | plan, "validation": {"external": ["c"]}}


def sites_of(tables, **plan):
    study = load_study(definition(**plan))
    return study, simulated_sites(study, tables, None, Policy(min_patients=2), 0)


@pytest.fixture(scope="module")
def trained(tables, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    wardlink.simulate(definition(rounds=4, steps=15), tables, out=out, min_patients=2)
    return out


@pytest.fixture(scope="module")
def examples(tables):
    folder, plan = tables[0].parent, Segmenter(**TINY)
    return [[read_example(f"{folder}/{n}.nrrd", f"{folder}/{n}_mask.nrrd", plan, 32)] for n in range(2)]


def test_the_network_learns_and_each_site_reports_its_dice(trained, tables):
    results = json.loads((trained / "results.json").read_text())
    counts = {
        site: [found[part] and found[part]["patients"] for part in ("trained_on", "held_out", "external")]
        for site, found in results["sites"].items()
    }
    assert counts == {"a": [2, 2, None], "b": [3, None, None], "c": [None, None, 2]}
    assert results["held_out"]["dice"] > 0.6
    dice = []
    for number in (7, 8):
        found = wardlink.segment(tables[0].parent / f"{number}.nrrd", model=trained / "segmenter.safetensors").opacities
        found, truth = voxels(found), voxels(chest_phantom(number, 0.5, SHAPE).opacities)
        dice.append(2 * (found & truth).sum() / (found.sum() + truth.sum()))
    assert results["external"]["dice"] == pytest.approx(np.mean(dice), abs=2e-4)


def test_masked_fine_tuning_is_the_patient_weighted_mean_of_the_sites(trained, tables, monkeypatch):
    local, train_locally = [], training.train_locally

    def recorded(weights, patients, *rest):
        local.append((len(patients), train_locally(weights, patients, *rest)))
        return local[-1][1]

    monkeypatch.setattr(training, "train_locally", recorded)
    study, sites = sites_of(tables, start=trained / "segmenter.safetensors", width=8, learning_rate=1e-4)
    masked = run_study(study, message_link(sites), 0).weights
    sizes, values = zip(*local, strict=True)
    assert sizes == (2, 3)
    found, start = read_weights(masked).values, read_weights(study.segmenter.start).values
    assert found == pytest.approx(np.average(values, 0, sizes), abs=1e-5)
    assert 1e-4 < np.abs(found - start).max() < 2e-3
    assert run_study(study, DirectLink(sites), 0).weights == masked


def test_the_gate_refuses_updates_that_the_study_does_not_plan(tables):
    study, sites = sites_of(tables)
    gate, weights = sites[0].open_gate(("a", "b", "c")), first_weights(study.segmenter, 0)
    planned = SegmenterUpdate(rows=Rows(sites=("a", "b")), weights=weights, number=0, patients=7)
    wider = SegmenterWeights.initial(SegmenterDesign(target="opacities", width=8, size=32), 0)
    for change in (
        {"number": 1},
        {"weights": wider},
        {"rows": Rows(sites=("a",))},
        {"rows": Rows(sites=("a", "b"), fold=0)},
    ):
        with pytest.raises(RefusedError):
            gate.release_round([planned.replace(**change)])


def test_fedprox_stays_nearer_to_the_shared_weights(examples):
    weights = first_weights(Segmenter(**TINY), 0)
    plain, proximal = (
        np.linalg.norm(training.train_locally(weights, examples, Segmenter(**TINY, **keys), 0, 0) - weights.values)
        for keys in ({}, {"algorithm": "fedprox", "proximal": 5})
    )
    assert proximal < 0.5 * plain


def test_a_network_for_lobes(tables, tmp_path):
    plan = {"target": "lobes", "mask": "lobes", "lobe_numbering": "wardlink", "steps": 60}
    study = definition(**plan) | {"validation": {}}
    assert wardlink.simulate(study, tables[1:2], out=tmp_path, min_patients=2).results["trained_on"]["dice"] > 0.4
    result = wardlink.segment(chest_phantom(20, 0.5, SHAPE).ct, model=tmp_path / "segmenter.safetensors")
    assert np.array_equal(np.array([0, 1, 1, 1, 2, 2])[voxels(result.lobes)], voxels(result.lungs))
    assert not np.isnan(result.burden["vpo_lobe4_hu2"])


def test_weights_travel_inside_the_study_and_name_no_file_at_a_site(trained):
    (trained / "study.toml").write_text('name = "x"\nid = "id"\n[segmenter]\nstart = "segmenter.safetensors"\n')
    sent = load_study(trained / "study.toml").model_dump_json(exclude_none=True, by_alias=True)
    assert load_study(json.loads(sent)).segmenter.start == (trained / "segmenter.safetensors").read_bytes()
    with pytest.raises(wardlink.WardlinkError, match="in a study file"):
        load_study(definition(start=str(trained / "segmenter.safetensors")))


def test_a_model_file_carries_its_network_and_scores_a_dicom_folder(trained, tables, tmp_path):
    table = cohort(patients=40, columns=2, sites=2)
    table["ct"] = [f"{tables[0].parent}/{number % 9}.nrrd" if number < 24 else "" for number in range(40)]
    method = {"opacities": "network", "opacity_weights": trained / "segmenter.safetensors"}
    study = image_study(table, ct={"features": ["burden"], "segmentation": method})
    wardlink.simulate(study, table, site_column="site", out=tmp_path)
    assert "base64:" not in (tmp_path / "results.json").read_text()
    write_ct_series(tmp_path / "new", chest_phantom(30, 0.6, SHAPE).ct)
    pinned, direct = (
        wardlink.segment(tmp_path / "new", model=path)
        for path in (tmp_path / "model.wardlink", method["opacity_weights"])
    )
    assert pinned.method.opacities == "network"
    assert pinned.burden["vpo_lungs_hu2"] == direct.burden["vpo_lungs_hu2"] > 500
    risks = wardlink.load_model(tmp_path / "model.wardlink").predict(table[:1].assign(ct=str(tmp_path / "new")))
    assert np.isfinite(risks["score"]).all()


def test_unfit_weights_are_refused(trained):
    content = (trained / "segmenter.safetensors").read_bytes()
    tensors = safetensors.numpy.load(content)
    with pytest.raises(wardlink.WardlinkError, match="find opacities"):
        read_weights(content, "lobes")
    changed = [tensors | {"attention.bias": np.float32(value)} for value in ([np.nan], [0, 0])]
    for damaged in (content[:-9], b"", *map(safetensors.numpy.save, changed)):
        with pytest.raises(wardlink.WardlinkError, match="damaged"):
            read_weights(damaged)


def test_a_sites_check_names_the_scans_that_cannot_be_used(tables):
    ct, mask, lobes = (f"{tables[0].parent}/0{ending}.nrrd" for ending in ("", "_mask", "_lobes"))
    problems = labelled_problems({"ct": (ct, ct, ct, "gone.nii"), "mask": (mask, "", lobes, mask)}, Segmenter())
    assert len(problems) == 3
    assert all(
        words in problem
        for words, problem in zip(("needs a path", "several labels", "gone.nii"), problems, strict=True)
    )
