"""A run on the coordinator's own SuperLink, driven from this process through Flower's private modules."""

import hashlib
import io
import threading
import time
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from typing import TypeVar

import httpx
from flwr.common.constant import SUPERLINK_NODE_ID
from flwr.proto.control_pb2 import ListNodesRequest, StartRunRequest, StopRunRequest
from flwr.proto.fab_pb2 import Fab
from flwr.proto.message_pb2 import Metadata
from flwr.proto.runtime_pb2 import (
    AcquireTaskRequest,
    PullAppMessagesRequest,
    PullTaskInputRequest,
    PushAppMessagesRequest,
    SendTaskHeartbeatRequest,
)
from flwr.supercore.constant import TASK_TOKEN_HEADER, NodeStatus, TaskType
from flwr.supercore.control import ControlHttpClient
from flwr.supercore.protobuf.client import (
    ProtobufCall,
    ProtobufClient,
    ProtobufClientInterceptor,
    ProtobufRequestContext,
)
from flwr.supercore.runtime import RuntimeHttpClient

from wardlink_common.flower.inline import inline_message, inline_payload
from wardlink_server.coordinator.home import Door
from wardlink_server.courier import LIFETIME
from wardlink_server.flower.headers import NODES_HEADER, TOKEN_HEADER

Client = TypeVar("Client", bound=ProtobufClient)
HEARTBEAT_SECONDS = 10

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


def _client(kind: type[Client], door: Door, *interceptors: ProtobufClientInterceptor) -> Client:
    client = kind(f"http://127.0.0.1:{door.port}", interceptors=interceptors, verify=False)
    client.close()  # Flower's connection would follow a proxy, which must never see the token
    client._client = httpx.Client(headers={TOKEN_HEADER: door.token}, trust_env=False, verify=False, timeout=60)
    return client


def online_nodes(door: Door) -> dict[bytes, int]:
    """Node ids by PEM public key."""
    with _client(ControlHttpClient, door) as control:
        nodes = control.ListNodes(ListNodesRequest()).nodes_info
    return {node.public_key: node.node_id for node in nodes if node.status == NodeStatus.ONLINE}


def _empty_bundle() -> bytes:
    """Flower's own builder is slow to import."""
    bundle = io.BytesIO()
    with zipfile.ZipFile(bundle, "w") as archive:
        archive.writestr(zipfile.ZipInfo("pyproject.toml"), _EMPTY_APP)
    return bundle.getvalue()


class _Labels:
    """Adds the task's token to each request, and exchanges lists of nodes with the front."""

    def __init__(self, token: str) -> None:
        self._token = token
        self.nodes: list[int] = []
        self.idle: set[int] = set()

    def intercept(self, context: ProtobufRequestContext, call_next: ProtobufCall) -> httpx.Response:
        context.request.headers[TASK_TOKEN_HEADER] = self._token
        if not isinstance(context.message, PushAppMessagesRequest | PullAppMessagesRequest):
            return call_next(context)
        context.request.headers[NODES_HEADER] = " ".join(map(str, self.nodes))
        response = call_next(context)
        self.idle = set(map(int, response.headers.get(NODES_HEADER, "").split()))
        return response


class FlowerRun:
    """Any call raises `httpx.HTTPError` once the SuperLink has gone."""

    def __init__(self, door: Door) -> None:
        self.door = door
        app = _empty_bundle()
        with _client(ControlHttpClient, door) as control, _client(RuntimeHttpClient, door) as runtime:
            control.StartRun(StartRunRequest(fab=Fab(hash_str=hashlib.sha256(app).hexdigest(), content=app)))
            token = runtime.AcquireTask(AcquireTaskRequest(supported_task_types=[TaskType.SERVER_APP])).token
        self._labels = _Labels(token)
        self._runtime = _client(RuntimeHttpClient, door, self._labels)
        task = self._runtime.PullTaskInput(PullTaskInputRequest())
        self._run, self._task = task.run.run_id, task.task_id
        self._closed = threading.Event()
        threading.Thread(target=self._beat, daemon=True).start()

    def push(self, payloads: Mapping[int, bytes]) -> list[str]:
        """Sends each node its payload, and returns the messages' ids."""
        request = PushAppMessagesRequest()
        for node, payload in payloads.items():
            route = Metadata(run_id=self._run, src_node_id=SUPERLINK_NODE_ID, src_task_id=self._task, dst_node_id=node)
            route.created_at, route.ttl = time.time(), LIFETIME
            message, tree = inline_message(payload, route)
            request.messages_list.append(message)
            request.message_object_trees.append(tree)
        self._labels.nodes = list(payloads)
        self._runtime.PushMessages(request)
        return [message.metadata.message_id for message in request.messages_list]

    def pull(self, awaited: Mapping[str, int]) -> dict[str, bytes | None]:
        """Replies, by the id that they answer, to these messages for these nodes. None if one will never come."""
        self._labels.nodes = list(awaited.values())
        replies = self._runtime.PullMessages(PullAppMessagesRequest(message_ids=awaited)).messages_list
        lost = dict.fromkeys(asked for asked, node in awaited.items() if node in self._labels.idle)
        return lost | {
            reply.metadata.reply_to_message_id: None if reply.HasField("error") else inline_payload(reply)
            for reply in replies
            if reply.metadata.reply_to_message_id in awaited
        }

    def close(self) -> None:
        self._closed.set()
        with suppress(httpx.HTTPError), _client(ControlHttpClient, self.door) as control:
            control.StopRun(StopRunRequest(run_id=self._run))
        self._runtime.close()

    def _beat(self) -> None:
        while not self._closed.wait(HEARTBEAT_SECONDS):
            with suppress(httpx.HTTPError, RuntimeError):  # the next push or pull meets the same fault
                self._runtime.SendTaskHeartbeat(SendTaskHeartbeatRequest())
