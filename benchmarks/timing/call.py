"""Runs one job, and writes its times and result as JSON: python -m timing.call OUT MODULE:FUNCTION ARGUMENTS

A job is a function that takes a clock, does the work to be timed under `with clock:`, and returns what its accuracy
is judged by. Peers' own interpreters run this file, so it needs only the standard library.
"""

import json
import sys
import time
from importlib import import_module
from pathlib import Path

NOT_INSTALLED = 3


class Clock:
    def __enter__(self) -> "Clock":
        self.wall, self.cpu = -time.perf_counter(), -time.process_time()
        return self

    def __exit__(self, *error: object) -> None:
        self.wall += time.perf_counter()
        self.cpu += time.process_time()


def main(out: str, job: str, arguments: str) -> None:
    module, function = job.split(":")
    try:
        with Clock() as imports:
            work = getattr(import_module(module), function)
    except ModuleNotFoundError as error:
        print(error)
        sys.exit(NOT_INSTALLED)
    result = work(clock := Clock(), *json.loads(arguments))
    found = {**vars(clock), "imports": vars(imports), "result": result}
    Path(out).write_text(json.dumps(found, default=lambda array: array.tolist()))


if __name__ == "__main__":
    main(*sys.argv[1:])
