"""Where heavy sums run: the one setting `auto`, `cpu` or `cuda`, which holds for the whole process."""

import ctypes
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Literal, TypeVar, get_args

from wardlink_common.errors import WardlinkError

Device = Literal["auto", "cpu", "cuda"]
Processor = Literal["cpu", "cuda"]
Result = TypeVar("Result")

log = logging.getLogger(__name__)
_setting: Device = "auto"


@cache
def gpu_present() -> bool:
    try:  # torch takes seconds to import, and without the driver it would find nothing
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def set_device(device: str) -> None:
    global _setting
    if device not in get_args(Device):
        raise WardlinkError(f"The device must be 'auto', 'cpu' or 'cuda', not '{device}'.")
    if device == "cuda" and not gpu_present():
        raise WardlinkError(
            "The device is 'cuda', but there is no usable GPU. It needs an NVIDIA driver and a CUDA build of torch, "
            "and a container needs `--gpus all`. Or choose the device 'auto' or 'cpu'."
        )
    _setting = device  # type: ignore[assignment]


def device_setting() -> Device:
    """To hand on to a child process."""
    return _setting


@contextmanager
def using_device(device: str) -> Iterator[None]:
    before = _setting
    set_device(device)
    try:
        yield
    finally:
        set_device(before)


def choose_device(gpu_agrees: Callable[[], bool]) -> Processor:
    """The processor for one code path. `gpu_agrees` runs that path on both, on a small input, and compares them.

    Only `auto` calls it, and only once, so it must be a module-level function.
    """
    if _setting != "auto":
        return _setting
    return "cuda" if gpu_present() and _trusted(gpu_agrees) else "cpu"


@cache
def _trusted(gpu_agrees: Callable[[], bool]) -> bool:
    try:
        if gpu_agrees():
            return True
        log.warning("The GPU and the CPU disagree in %s, so the CPU is used.", gpu_agrees.__module__)
    except Exception as error:  # drivers and compilers fail in many ways, and the CPU can still do the work
        log.warning("The GPU failed in %s, so the CPU is used: %s", gpu_agrees.__module__, error)
    return False


def in_batches(work: Callable[[slice], Result], count: int, batch: int) -> list[Result]:
    """`work` on consecutive slices of `count` items. Running out of GPU memory halves the batch."""
    import torch

    results, done = [], 0
    while done < count:
        try:
            results.append(work(slice(done, min(done + batch, count))))
            done += batch
        except torch.OutOfMemoryError as error:
            if batch == 1:
                raise WardlinkError("The GPU has too little free memory. Choose the device 'cpu'.") from error
            batch //= 2
    return results
