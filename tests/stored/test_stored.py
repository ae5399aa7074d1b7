"""What users stored must open in every later release. Never rewrite these samples: add a folder for a new format."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wardlink
from wardlink_server.report.page import render_report

FORMATS = sorted(Path(__file__).parent.glob("format*"))


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_study_model_and_results_open_whole(folder):
    model, patients = wardlink.load_model(folder / "model.wardlink"), pd.read_csv(folder / "patients.csv")
    np.testing.assert_allclose(model.predict(patients).risk, patients.risk, atol=1e-4)
    assert wardlink.load_study(folder / "study.toml") == model.model.study
    results = json.loads((folder / "results.json").read_text())
    assert f"{results['held_out']['ensemble']['c_index']:.3f}" in render_report(results)
