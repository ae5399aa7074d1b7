"""The cost of a round between processes: Wardlink's against stock Flower's. With --sites N, a whole study instead.

Wardlink's round is the deployed one: TLS, node keys, signatures, masks, the journal and each site's ledger.
Stock Flower's is an empty app on the same three sites, without TLS, which can only flatter it.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from deployment import PATIENCE, Deployment
from stock_flower import StockFlower
from support import cohort
from wardlink_server.flower.resident_courier import ResidentCourier

EMPTY_PROJECT = """
project = { name = "empty", version = "1.0.0", description = "", license = "Apache-2.0" }
[tool.flwr.app]
publisher = "wardlink"
components = { serverapp = "empty:server", clientapp = "empty:client" }
config = { out = "" }
"""
EMPTY_APP = """
import json, pathlib, time
from flwr.app import Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import ServerApp

client = ClientApp()
server = ServerApp()

@client.query()
def answer(message, context):
    return Message(RecordDict(), reply_to=message)

@server.main()
def main(grid, context):
    while len(nodes := list(grid.get_node_ids())) < 3:
        time.sleep(0.2)
    times = []
    for _ in range(6):
        replies = list(grid.send_and_receive([Message(RecordDict(), node, "query") for node in nodes]))
        assert len(replies) == 3 and not any(reply.has_error() for reply in replies)
        times.append(time.perf_counter())
    pathlib.Path(context.run_config["out"]).write_text(json.dumps(times))
"""


def gaps(times):
    return [later - earlier for earlier, later in pairwise(times)]


def first_run(fed):
    for party in ("server", *fed.names, "run"):
        fed.start(party)
    fed.approve_all()
    fed.finish()


def wardlink_rounds(folder):
    """Of a second run, so that the sites' imports are behind them."""
    with Deployment(folder) as fed:
        first_run(fed)
        roster, times = {name: card.key for name, card in fed.home.sites().items()}, []
        with closing(ResidentCourier(fed.home, roster)) as courier:
            fed.run_in_process("timed", courier, lambda number, questions: times.append(time.perf_counter()))
    return gaps(times)


def stock_rounds(folder):
    with Deployment(folder) as fed:
        (app := folder / "app").mkdir()
        (app / "empty.py").write_text(EMPTY_APP)
        (app / "pyproject.toml").write_text(EMPTY_PROJECT)
        StockFlower(fed).run(app, out=folder / "times.json").wait(PATIENCE)
        return gaps(json.loads((folder / "times.json").read_text()))


def compare_rounds(folder):
    ours, stock = wardlink_rounds(folder / "wardlink"), stock_rounds(folder / "stock")
    for name, seconds in (("Wardlink", ours), ("stock Flower", stock)):
        median, mean = statistics.median(seconds), statistics.mean(seconds)
        print(f"{name:<13} median {median:.3f} s, mean {mean:.3f} s, over {len(seconds)} rounds with 3 sites")
    print(f"A stock round costs {statistics.median(stock) / statistics.median(ours):.0f} times as much.")


def whole_study(folder, sites):
    started = time.perf_counter()
    with Deployment(folder, cohort(patients=60 * sites, sites=sites)) as fed:
        first_run(fed)
        results, seconds = fed.results(), time.perf_counter() - started
    print(f"{len(results['sites'])} sites, {results['rounds']} rounds: {seconds:.0f} s from enrolment to the model")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int)
    sites = parser.parse_args().sites
    with tempfile.TemporaryDirectory(prefix="wardlink-") as scratch:
        whole_study(Path(scratch), sites) if sites else compare_rounds(Path(scratch))
