"""How the jobs of one extraction share the machine."""

import operator
from collections.abc import Callable

from wardlink_common.cores import side_by_side, usable_cores
from wardlink_common.devices import in_batches

Job = Callable[[], dict[str, float]]

# Each job that is running holds a filtered image.
_MOST_THREADS, _MOST_ON_GPU = 8, 4


def on_threads(jobs: list[Job], threads: int | None) -> dict[str, float]:
    results = side_by_side(operator.call, jobs, threads or min(usable_cores(), _MOST_THREADS))
    return {name: value for found in results for name, value in found.items()}


def within_gpu_memory(jobs: list[Job], threads: int | None) -> dict[str, float]:
    batches = in_batches(lambda part: on_threads(jobs[part], threads), len(jobs), _MOST_ON_GPU)
    return {name: value for found in batches for name, value in found.items()}
