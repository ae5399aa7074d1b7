"""Runs a command, and writes what it cost as JSON: python stopwatch.py OUT COMMAND...

This is a process of its own because a child's peak memory starts from that of its parent.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.run(sys.argv[2:], check=False).returncode
    wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = {"wall": wall, "cpu": used.ru_utime + used.ru_stime, "megabytes": used.ru_maxrss / 1024}
    Path(sys.argv[1]).write_text(json.dumps(cost))
    sys.exit(status)
