import subprocess
import sys

import numpy as np
import pytest
import torch

from wardlink_client.segmentation import inference, training
from wardlink_common import device_gradients, devices
from wardlink_common.errors import WardlinkError
from wardlink_common.models.linear import Linear
from wardlink_common.models.network import Network
from wardlink_common.models.quadratic import Quadratic


def test_cuda_without_a_gpu_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(devices, "gpu_present", lambda: False)
    with pytest.raises(WardlinkError, match="no usable GPU"):
        devices.set_device("cuda")
    with pytest.raises(WardlinkError, match="not 'gpu'"):
        devices.set_device("gpu")
    assert devices.choose_device(lambda: pytest.fail("there is nothing to check")) == "cpu"


def test_auto_trusts_a_path_only_after_it_agrees(monkeypatch):
    monkeypatch.setattr(devices, "gpu_present", lambda: True)
    calls = []

    def agrees():
        calls.append(1)
        return True

    assert [devices.choose_device(check) for check in (agrees, agrees, lambda: False, lambda: 1 / 0)] == [
        "cuda",
        "cuda",
        "cpu",
        "cpu",
    ]
    assert len(calls) == 1
    for setting in ("cpu", "cuda"):
        with devices.using_device(setting):
            assert devices.choose_device(lambda: pytest.fail("an explicit choice is not checked")) == setting
    assert devices.device_setting() == "auto"


@pytest.mark.skipif(devices.gpu_present(), reason="with a GPU, torch is needed")
def test_finding_no_gpu_does_not_import_torch():
    code = "import sys; from wardlink_common.devices import *; choose_device(bool); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_running_out_of_memory_shrinks_the_batch():
    def work(part, room=3):
        if part.stop - part.start > room:
            raise torch.OutOfMemoryError
        return list(range(7)[part])

    assert devices.in_batches(work, 7, 8) == [[0, 1], [2, 3], [4, 5], [6]]
    with pytest.raises(WardlinkError, match="too little free memory"):
        devices.in_batches(lambda part: work(part, 0), 7, 8)


def test_the_checks_of_the_gpu_pass_on_torchs_cpu_device():
    assert inference.gpu_agrees("cpu")
    assert training.gpu_agrees("cpu")
    assert device_gradients.gpu_agrees("cpu")


@pytest.mark.parametrize(
    "form",
    [Linear(columns=5), Quadratic(columns=5, paired=np.array([0, 2, 3])), Network(columns=np.arange(5), hidden=3)],
)
def test_the_gpu_path_of_each_learner_matches_finite_differences(form):
    random = np.random.default_rng(0)
    inputs, weights = (
        form.inputs(random.standard_normal((40, 5), np.float32)),
        random.standard_normal((2, form.size), np.float32) / 3,
    )
    found = device_gradients.torch_gradient(form.forward, device_gradients.on_device(inputs, "cpu"), weights, np.cos)
    for index, nudge in enumerate(np.eye(form.size, dtype=np.float32) / 200):
        above, below = (np.sin(form.scores(inputs, moved)).sum(1) for moved in (weights + nudge, weights - nudge))
        assert found[:, index] == pytest.approx((above - below) * 100, abs=0.01)
