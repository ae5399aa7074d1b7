"""Times every feature through Python, the command line and Flower, beside its peers, and prints a Markdown table.

Figures are saved as they come, so a rerun measures only what is missing. Run it on a quiet Linux machine.
"""

import argparse
import sys
from pathlib import Path

from timing.cases import FEATURES
from timing.measuring import FAILED, Bench
from timing.table import markdown


def options() -> argparse.Namespace:
    usual, extra = ([name for name in FEATURES if FEATURES[name].by_default == wanted] for wanted in (True, False))
    epilog = f"Features: {', '.join(usual)}. Only when named: {', '.join(extra)}."
    parser = argparse.ArgumentParser(description=__doc__, epilog=epilog)
    parser.add_argument("--only", nargs="+", choices=FEATURES, default=usual, metavar="FEATURE")
    parser.add_argument("--size", choices=["small", "large"])
    parser.add_argument("--out", type=Path, default=Path("build/speed"), help="the folder for inputs and figures")
    parser.add_argument("--again", action="store_true", help="measure Wardlink again, and keep the peers' figures")
    parser.add_argument("--skip", nargs="+", default=[], metavar="PEER", help="peers, by the start of their names")
    for tool in ("rftvc", "pictologics"):
        parser.add_argument(f"--{tool}", default=sys.executable, metavar="PYTHON", help=f"one that has {tool}")
    return parser.parse_args()


def main(given: argparse.Namespace) -> int:
    interpreters = {"rftvc": given.rftvc, "Pictologics": given.pictologics}
    bench = Bench(
        {tool: str(Path(python).absolute()) for tool, python in interpreters.items()}, given.skip, given.again
    )
    measured = {
        (name, size): bench.measure(case, given.out.absolute() / name / size)
        for name in given.only
        for size, case in FEATURES[name].sizes.items()
        if given.size in (None, size)
    }
    print(markdown(FEATURES, measured))
    return any(outcome == FAILED for outcomes in measured.values() for _, outcome in outcomes)


if __name__ == "__main__":
    sys.exit(main(options()))
