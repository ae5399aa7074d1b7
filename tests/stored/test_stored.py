"""What users stored must open in every later release. Never rewrite these samples: add a folder for a new format."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wardlink
from deployment import command
from wardlink_client.station.dossier import Approval, Dossier
from wardlink_client.station.home import SiteHome
from wardlink_client.station.snapshot import read_snapshot
from wardlink_common.enrolment.identity import signed_by
from wardlink_server.coordinator.home import CoordinatorHome
from wardlink_server.report.page import render_report

FORMATS = sorted(Path(__file__).parent.glob("format*"))


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_study_model_and_results_open_whole(folder):
    model, patients = wardlink.load_model(folder / "model.wardlink"), pd.read_csv(folder / "patients.csv")
    np.testing.assert_allclose(model.predict(patients).risk, patients.risk, atol=1e-4)
    assert wardlink.load_study(folder / "study.toml") == model.model.study
    results = json.loads((folder / "results.json").read_text())
    assert f"{results['held_out']['ensemble']['c_index']:.3f}" in render_report(results)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_stored_keys_settings_approvals_and_ledgers_open_whole(folder, tmp_path, monkeypatch):
    """The keys guard nothing, and the patients are generated."""
    monkeypatch.setenv("WARDLINK_PASSPHRASE", "only a sample")
    command("server", "restore", tmp_path / "fed", folder / "coordinator.backup")
    command("site", "restore", tmp_path / "site", folder / "site.backup")
    shutil.copytree(folder / "site", tmp_path / "site", dirs_exist_ok=True)
    coordinator, site = CoordinatorHome.open(tmp_path / "fed"), SiteHome.open(tmp_path / "site")
    coordinator.renew()
    assert coordinator.site("s0") == site.card and site.invite == coordinator.invite
    assert site.invite.coordinator == coordinator.identity.public and len(site.secret) == 32

    (dossier,) = Dossier.all(site)
    approval = Approval.load(dossier.approval_file)
    assert dossier.proposal.id == approval.proposal
    assert signed_by(site.card.key, bytes.fromhex(approval.signature), f"approval {approval.id}")
    assert read_snapshot(dossier, approval).patients == approval.patients > 0

    last = site.ledger.verify()
    assert "Answers" in command("site", "ledger", site.folder, "--show", last["number"])
    assert dossier.sheet_file.read_text().strip() in command("site", "ledger", site.folder, "--show", 4)
    command("site", "purge", site.folder, dossier.proposal.name)
    assert site.ledger.verify(last["hash"])["number"] == last["number"] + 1
