"""The coordinator's ServerApp, for `flwr run` on a federation's own SuperLink. deploy/flower-app names it."""

from pathlib import Path

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from wardlink_server.coordinator.conduct import conduct
from wardlink_server.coordinator.home import CoordinatorHome
from wardlink_server.coordinator.proposing import Request, propose
from wardlink_server.flower.grid_courier import GridCourier

app = ServerApp()


@app.main()
def main(grid: Grid, context: Context) -> None:
    text = {key: str(value) for key, value in context.run_config.items()}
    home = CoordinatorHome.open(Path(text["server"]))
    request = Request(
        study=Path(text["study"]),
        feasibility=bool(context.run_config["feasibility"]),
        model=Path(text["model"]) if text["model"] else None,
        sites=text["site"].split(),
        without=text["without"].split(),
        seed=int(text["seed"]),
        rounds=int(text["rounds"]) or None,
        purpose=text["purpose"],
        investigator=text["investigator"],
        ethics=text["ethics"],
    )
    proposal, task = propose(home, request)
    courier, restart = GridCourier(grid, proposal.roster), bool(context.run_config["restart"])
    conduct(home, proposal, task, courier, Path(text["out"]), restart=restart, sites_remember=False, say=print)
