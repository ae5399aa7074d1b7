"""Many independent runs, in parallel, that pick up where they were interrupted."""

import json
import multiprocessing
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

from wardlink_common.errors import WardlinkError
from wardlink_common.files import write_atomically
from wardlink_common.version import VERSION

Rows = list[dict[str, Any]]


def run_all(
    runs: Mapping[str, Callable[[], Rows]],
    folder: Path,
    fingerprint: str,
    jobs: int = 1,
    on_done: Callable[[int, int], None] = lambda done, total: None,
) -> Rows:
    """Each run's rows are saved in `folder` under its name. `fingerprint` names all that the runs depend on."""
    stamp, expected = folder / "fingerprint", f"{VERSION} {fingerprint}"
    if any(folder.glob("*.json")) and not (stamp.exists() and stamp.read_text() == expected):
        raise WardlinkError(f"{folder} holds runs with other data, settings or version. Choose another folder.")
    write_atomically({stamp: expected.encode()})
    paths = {name: folder / f"{name}.json" for name in runs}
    pending = {name: run for name, run in runs.items() if not paths[name].exists()}
    on_done(len(runs) - len(pending), len(runs))
    for done, (name, rows) in enumerate(_finish(pending, jobs), len(runs) - len(pending) + 1):
        write_atomically({paths[name]: json.dumps(rows).encode()})
        on_done(done, len(runs))
    return [row for path in paths.values() for row in json.loads(path.read_text())]


def _finish(runs: Mapping[str, Callable[[], Rows]], jobs: int) -> Iterator[tuple[str, Rows]]:
    if min(jobs, len(runs)) <= 1:
        yield from ((name, run()) for name, run in runs.items())
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"))
    try:
        names = {pool.submit(run): name for name, run in runs.items()}
        yield from ((names[future], future.result()) for future in as_completed(names))
    except BrokenProcessPool as error:
        raise WardlinkError(
            "A worker process died, perhaps for lack of memory. Rerun with fewer jobs: the finished runs are kept."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)
