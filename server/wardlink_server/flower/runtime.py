"""Drives a stock SuperLink from this process. The coordinator's only use of Flower's private modules."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import httpx
from flwr.cli.build import build_fab_from_files
from flwr.common.serde import run_from_proto
from flwr.proto.control_pb2 import RegisterNodeRequest, StartRunRequest
from flwr.proto.fab_pb2 import Fab
from flwr.proto.runtime_pb2 import AcquireTaskRequest, PullTaskInputRequest
from flwr.serverapp import Grid
from flwr.supercore.constant import TaskType
from flwr.supercore.control import ControlHttpClient
from flwr.supercore.heartbeat import HeartbeatSender, make_task_heartbeat_fn_http
from flwr.supercore.inflatable.inflatable_utils import pull_objects
from flwr.supercore.runtime import RuntimeHttpClient
from flwr.supercore.task_identity import TaskIdentity
from flwr.superlink.grid import HttpGrid

from wardlink_common.errors import FederationError
from wardlink_common.flower.payload import POLL_SECONDS

# A run needs an app, but this one holds no code, and no party ever fetches it.
_EMPTY_APP = b"""
[project]
name = "wardlink"
version = "1.0.0"
[tool.flwr.app]
publisher = "wardlink"
[tool.flwr.app.components]
serverapp = "none:app"
clientapp = "none:app"
"""

# A reply is announced before its content is up, and the Grid has no setting for its one-second wait.
(pull_objects.__kwdefaults__ or {})["initial_backoff"] = POLL_SECONDS


def register_sites(address: str, authority: bytes, public_keys: Mapping[str, bytes]) -> dict[str, int]:
    """Admit each site's PEM public key, and return its node id."""
    with ControlHttpClient.from_server_address(address, False, authority, []) as control:
        return {
            site: control.RegisterNode(RegisterNodeRequest(public_key=key)).node_id for site, key in public_keys.items()
        }


@contextmanager
def open_grid(address: str, authority: bytes) -> Iterator[Grid]:
    """Start a run and take its ServerApp task."""
    app, _ = build_fab_from_files({"pyproject.toml": _EMPTY_APP})
    with ControlHttpClient.from_server_address(address, False, authority, []) as control:
        control.StartRun(StartRunRequest(fab=Fab(hash_str=hashlib.sha256(app).hexdigest(), content=app)))
    with RuntimeHttpClient.from_server_address(address, False, authority, []) as runtime:
        token = runtime.AcquireTask(AcquireTaskRequest(supported_task_types=[TaskType.SERVER_APP])).token
    grid = HttpGrid(address, root_certificates=authority, token=token)
    grid._retry_invoker.max_tries = 3  # by default it waits for ever on a SuperLink that has died
    heartbeat = HeartbeatSender(make_task_heartbeat_fn_http(grid._runtime_client))
    heartbeat.start()
    try:
        task = grid._runtime_client.PullTaskInput(PullTaskInputRequest())
        TaskIdentity.task_id, TaskIdentity.run_id = task.task_id, task.run.run_id
        TaskIdentity.node_id = task.context.node_id
        grid.set_run(run_from_proto(task.run))
        yield grid
    except httpx.HTTPError as error:
        raise FederationError(f"The connection to the SuperLink failed: {error}") from error
    finally:
        if heartbeat.is_running:
            heartbeat.stop()
        grid.close()
