"""Each round, every site adds one tree to the shared model, and Flower's FedXgbBagging joins them."""

import sys
from pathlib import Path

import numpy as np
from flwr.app import ArrayRecord, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import ServerApp

# Those of Flower's xgboost-quickstart example, except its 16 threads: here the sites share a few cores.
SETTINGS = {"objective": "binary:logistic", "eta": 0.1, "max_depth": 8, "tree_method": "hist", "nthread": 1}

client = ClientApp()
server = ServerApp()


def packed(model: bytes) -> ArrayRecord:
    return ArrayRecord([np.frombuffer(model, np.uint8)])


def unpacked(record: ArrayRecord) -> bytearray:
    return bytearray(record["0"].numpy())


@client.train()
def add_tree(message, context):
    # XGBoost imports these if they are installed. That would cost the peer a second for each message.
    sys.modules.update(sklearn=None, pandas=None)
    import xgboost

    rows = np.load(Path(context.node_config["wardlink-site"]) / "rows.npz")
    so_far = unpacked(message.content["arrays"]) or None
    grown = xgboost.train(SETTINGS, xgboost.DMatrix(rows["x"], rows["event"]), 1, xgb_model=so_far)
    newest = grown[grown.num_boosted_rounds() - 1]
    reply = {"arrays": packed(newest.save_raw("json")), "metrics": MetricRecord({"num-examples": len(rows["event"])})}
    return Message(RecordDict(reply), reply_to=message)


@server.main()
def main(grid, context):
    from flwr.serverapp.strategy import FedXgbBagging

    def save(number, record):
        (Path(context.run_config["out"]) / f"{number}.json").write_bytes(unpacked(record))

    sites, rounds = context.run_config["sites"], context.run_config["rounds"]
    strategy = FedXgbBagging(fraction_evaluate=0, min_train_nodes=sites, min_available_nodes=sites)
    strategy.start(grid, packed(b""), rounds, evaluate_fn=save)
