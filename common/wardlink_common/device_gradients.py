"""The gradient of a learner's loss by torch, on the CPU or a GPU, from the formula that also scores in numpy."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np

from wardlink_common.arrays import Floats, Singles
from wardlink_common.devices import Processor, choose_device, device_setting

Forward = Callable[[ModuleType, Any, Any], Any]
"""From numpy or torch, inputs (patients, columns) and weights (models, size) to scores (models, patients)."""

SMALLEST_FOR_GPU = 2**20
"""`auto` leaves smaller inputs on the CPU: starting work on a GPU has a fixed cost."""
_turn = threading.Lock()


def device_for(inputs: Singles) -> Processor:
    return "cpu" if device_setting() == "auto" and inputs.size < SMALLEST_FOR_GPU else choose_device(gpu_agrees)


def on_device(inputs: Singles, device: Processor) -> Any:
    """A tensor, which a site keeps between rounds. It stays on the CPU if the GPU's memory is full."""
    import torch

    try:
        return torch.from_numpy(inputs).to(device)
    except torch.OutOfMemoryError:
        return torch.from_numpy(inputs)


def torch_gradient(forward: Forward, inputs: Any, weights: Singles, slopes: Callable[[Floats], Floats]) -> Floats:
    """Runs where the tensor `inputs` lies. Only weights, scores and slopes cross to it."""
    import torch

    try:
        with _one_thread():
            parameters = torch.from_numpy(weights).to(inputs.device).requires_grad_()
            scores = forward(torch, inputs, parameters)
            slope = slopes(scores.detach().cpu().numpy().astype(np.float64))
            (gradient,) = torch.autograd.grad(scores, parameters, torch.from_numpy(slope).to(scores))
    except torch.OutOfMemoryError:
        return torch_gradient(forward, inputs.cpu(), weights, slopes)
    return np.asarray(gradient.cpu().numpy(), np.float64)


@contextmanager
def _one_thread() -> Iterator[None]:
    """The sums must not depend on the number of cores. The setting is the process's, so callers take turns."""
    import torch

    with _turn:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def gpu_agrees(device: Processor = "cuda") -> bool:
    random = np.random.default_rng(0)
    inputs, weights = random.standard_normal((256, 32), np.float32), random.standard_normal((4, 32), np.float32)
    weights /= 8
    found = torch_gradient(lambda library, x, w: library.tanh(w @ x.T), on_device(inputs, device), weights, np.sin)
    scores = np.tanh(weights @ inputs.T)
    return np.allclose(found, (np.sin(scores) * (1 - scores**2)) @ inputs, atol=1e-3)
