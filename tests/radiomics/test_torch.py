"""The GPU's code, on torch's CPU device."""

import numpy as np
import pytest
import torch

from scans import textured
from wardlink_client.radiomics import extractor, gpu
from wardlink_client.radiomics.extractor import extract_scan, gpu_agrees
from wardlink_client.radiomics.preparation import Scan
from wardlink_common.study.extraction import Extraction


@pytest.fixture(autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def assert_same(voxels, inside, **settings):
    scan = Scan(voxels, inside.astype(bool), (2.1, 0.9, 0.7)[-voxels.ndim :])
    extraction = Extraction(preset="ct" if voxels.ndim == 3 else "xray", equalise=False, **settings)
    expected = extract_scan(scan, extraction, None)
    assert extract_scan(scan, extraction, "cpu") == pytest.approx(expected, rel=1e-11, abs=1e-11)


@pytest.mark.parametrize(("dtype", "settings"), [(np.int16, {}), (np.float32, {"slice_axis": "y"})])
def test_a_volume(dtype, settings):
    assert_same(*textured((8, 16, 13), dtype), **settings)


def test_flat_borders_where_rounding_decides_the_bin():
    voxels = np.pad(textured((20, 20))[0], 25, constant_values=217)
    assert_same(voxels, np.ones(voxels.shape))


def test_running_out_of_memory_runs_fewer_jobs_at_once(monkeypatch):
    failures, lay_out = [torch.OutOfMemoryError()], gpu.Gpu.lay_out

    def short_of_memory(self, levels):
        if failures:
            raise failures.pop()
        return lay_out(self, levels)

    monkeypatch.setattr(gpu.Gpu, "lay_out", short_of_memory)
    assert_same(*textured(), filters=["original", "wavelet"])
    assert not failures


def test_the_check_before_trusting_a_gpu_can_fail(monkeypatch):
    assert gpu_agrees("cpu")
    monkeypatch.setattr(gpu, "_join", lambda roots, these, those: roots)
    assert not extractor.gpu_agrees("cpu")
