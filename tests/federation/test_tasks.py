"""Each task runs within the kinds of question, and the rounds, that it has the sites approve."""

import tomllib

import pandas as pd
import pytest
import SimpleITK as sitk
import tomli_w

from deployment import Deployment, interrupt_at
from wardlink_client.station.dossier import Dossier
from wardlink_common.errors import WardlinkError
from wardlink_common.study import load_study
from wardlink_server.coordinator.proposing import Request, propose
from wardlink_simulations.chest_phantom import chest_phantom


def test_each_task_needs_its_own_approval_and_asks_less_than_a_fit(tmp_path):
    fed, model = Deployment(tmp_path), tmp_path / "out" / "model.wardlink"
    assert fed.run_in_process("counts", feasibility=True).results["sites"]["s0"]["patients"] == 80
    fed.run_in_process()
    assert fed.run_in_process("tested", model=model).results["external"]["ensemble"]["c_index"] > 0.6
    sheets = {each.proposal.task: each.sheet_file.read_text() for each in Dossier.all(fed.sites["s0"])}
    assert {task: "- Gradient:" in sheet for task, sheet in sheets.items()} == {
        "feasibility": False,
        "fit": True,
        "validate": False,
    }
    with pytest.raises(WardlinkError, match="holds a fitted study"):
        fed.run_in_process(feasibility=True)
    with pytest.raises(WardlinkError, match="not both"):
        fed.run_in_process(feasibility=True, model=model)


def test_a_study_that_cannot_run_is_not_put_to_the_sites(tmp_path):
    fed = Deployment(tmp_path)
    study = tomllib.loads(fed.study.read_text())
    fed.study.write_text(tomli_w.dumps(study | {"learners": {"fit": "local"}, "validation": {"repeats": 1}}))
    with pytest.raises(WardlinkError, match="needs a joint fit"):
        propose(fed.home, Request(fed.study))


def test_a_segmenter_is_proposed_with_its_own_questions_only(tmp_path):
    fed = Deployment(tmp_path)
    fed.study.write_text('name = "lungs"\nid = "id"\n[segmenter]\nrounds = 3\n')
    proposal, _ = propose(fed.home, Request(fed.study))
    assert (proposal.task, proposal.rounds, proposal.kinds) == ("segmenter", 4, ("SegmenterDice", "SegmenterUpdate"))
    assert proposal.study == load_study(fed.study)


def test_a_segmenter_trains_under_approval_and_resumes_to_the_same_weights(tmp_path):
    fed = Deployment(tmp_path)
    phantom = chest_phantom(0, 0.5, (12, 36, 42))
    sitk.WriteImage(phantom.ct, tmp_path / "ct.nrrd")
    sitk.WriteImage(phantom.opacities, tmp_path / "mask.nrrd")
    for name in fed.names:
        fed.write_table(name, pd.DataFrame({"id": range(10), "site": name, "ct": "ct.nrrd", "mask": "mask.nrrd"}))
    fed.study.write_text(
        'name = "test"\nid = "id"\n[segmenter]\nwidth = 4\nsize = 32\nrounds = 2\nsteps = 10\nbatch = 4\n'
    )
    fed.run_in_process("calm")
    with pytest.raises(KeyboardInterrupt):
        fed.run_in_process(progress=interrupt_at(3))
    fed.run_in_process()
    calm, resumed = ((tmp_path / out / "segmenter.safetensors").read_bytes() for out in ("calm", "out"))
    assert resumed == calm
