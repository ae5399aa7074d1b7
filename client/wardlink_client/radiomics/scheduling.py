"""How the jobs of one extraction share the machine."""

import operator
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from threadpoolctl import ThreadpoolController

from wardlink_common.devices import in_batches

Job = Callable[[], dict[str, float]]

# Each job that is running holds a filtered image.
_MOST_THREADS, _MOST_ON_GPU = 8, 4
_libraries = cache(ThreadpoolController)


def on_threads(jobs: list[Job], threads: int | None) -> dict[str, float]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    pool = ThreadPoolExecutor(threads or min(cores, _MOST_THREADS))
    with _libraries().limit(limits=1, user_api="blas"), pool:
        results = (map if threads == 1 else pool.map)(operator.call, jobs)
        return {name: value for found in results for name, value in found.items()}


def within_gpu_memory(jobs: list[Job], threads: int | None) -> dict[str, float]:
    batches = in_batches(lambda part: on_threads(jobs[part], threads), len(jobs), _MOST_ON_GPU)
    return {name: value for found in batches for name, value in found.items()}
