"""A binary study between processes on loopback: Wardlink as it is deployed, and stock Flower's federated XGBoost."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from deployment import Deployment, until
from stock_flower import StockFlower

XGBOOST_APP = Path(__file__).parents[1] / "xgboost_app"


@dataclass(frozen=True)
class Finish:
    model: Path
    from_launch: float
    """Seconds from launching the server and the sites until the model's file was written."""
    already_up: float
    """The same from giving the command to run, once all sites were connected."""


def _finish(model: Path, launched: float, started: float) -> Finish:
    written = model.stat().st_mtime
    return Finish(model, written - launched, written - started)


def deployed_wardlink(folder: Path, study: dict, train: pd.DataFrame) -> Finish:
    """A first run, so the sites' imports and their approvals, given at once, are on the clock."""
    with Deployment(folder, train, kind="binary", use=["boosting"], features=study["features"]) as fed:
        fed.study.write_text(tomli_w.dumps(study | {"name": fed.name}))
        launched = time.time()
        for party in ("server", *fed.names):
            fed.start(party)
        until(lambda: all("Connected to" in fed.log(name) for name in fed.names), "the sites")
        started = time.time()
        fed.start("run")
        fed.approve_all()
        fed.finish()
    return _finish(folder / "out" / "model.wardlink", launched, started)


def stock_xgboost(folder: Path, train: pd.DataFrame, x: np.ndarray, rounds: int) -> list[Finish]:
    """One for each round. The sites are spared TLS, keys and reading a table: each is given its rows of `x`."""
    with Deployment(folder, train[["id", "site", "event"]].assign(x=0), kind="binary", use=["boosting"]) as fed:
        for name, site in fed.sites.items():
            own = (train.site == name).to_numpy()
            np.savez(site.folder / "rows.npz", x=x[own], event=train.event[own])
        launched = time.time()
        flower = StockFlower(fed)
        until(lambda: all("SuperNode ID" in fed.log(f"node-{name}") for name in fed.names), "the SuperNodes")
        started = time.time()
        flower.run(XGBOOST_APP, sites=len(fed.names), rounds=rounds, out=folder).wait(120 * (rounds + 1))
        # The strategy carries on without a site that fails.
        assert fed.log("flwr").count(f"{len(fed.names)} results and 0 failures") == rounds, fed.log("flwr")
    return [_finish(folder / f"{number}.json", launched, started) for number in range(1, rounds + 1)]
