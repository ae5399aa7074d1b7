"""A resident agent on the Fleet API. The site's only use of Flower's private modules.

A stock SuperNode starts a process for each message and runs whatever app it is sent. This one stays in
memory, never asks for the app, and reconnects for as long as it runs.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path

import httpx
from flwr.proto.fleet_pb2 import ActivateNodeRequest, DeactivateNodeRequest, PullMessagesRequest, PushMessagesRequest
from flwr.proto.heartbeat_pb2 import SendNodeHeartbeatRequest
from flwr.proto.message_pb2 import Metadata
from flwr.proto.node_pb2 import Node
from flwr.supercore.constant import MAX_TIMESTAMP_DIFF_SECONDS, MIN_TIMESTAMP_DIFF_SECONDS
from flwr.supernode.fleet_http_client import FleetHttpClient
from flwr.supernode.node_auth_http_interceptor import NodeAuthHttpInterceptor

from wardlink_common.enrolment.documents import Invite
from wardlink_common.enrolment.identity import Identity, public_pem
from wardlink_common.flower.inline import inline_message, inline_payload

HEARTBEAT_SECONDS = 10
"""The SuperLink takes a site for offline after twice this, so the agent beats twice as often."""
LONGEST_PAUSE_SECONDS = 5.0

log = logging.getLogger(__name__)


def _client(invite: Invite, identity: Identity) -> FleetHttpClient:
    signer = NodeAuthHttpInterceptor(identity.key, identity.key.public_key())
    client = FleetHttpClient.from_server_address(invite.address, False, invite.authority.encode(), [signer])
    client._client.follow_redirects = False  # a site talks to its own federation and to no other host
    return client


class Agent:
    def __init__(self, invite: Invite, identity: Identity, node_file: Path) -> None:
        """`node_file` keeps the node's id for a restart, and is touched while the connection holds."""
        self._invite, self._identity, self._node_file = invite, identity, node_file
        self._client = _client(invite, identity)
        self._node: Node | None = None

    def serve(
        self, respond: Callable[[bytes], bytes], stop: threading.Event, tidy: Callable[[], None] = lambda: None
    ) -> None:
        """`tidy` is called between messages, and now and then when there are none."""
        threading.Thread(target=self._keep_beating, args=[stop], daemon=True).start()
        trouble, pause = "", 0.1
        try:
            while not stop.is_set():
                tidy()
                try:
                    if self._node is None:
                        self._node = self._activate()
                        log.info("Connected to %s.", self._invite.address)
                    self._take_message(self._node, respond)
                    trouble, pause = "", 0.1
                except (httpx.HTTPError, ValueError) as error:
                    self._node, earlier, trouble = None, trouble, diagnose(error, self._invite)
                    if trouble != earlier:
                        log.warning("%s The agent keeps trying.", trouble)
                    stop.wait(pause)
                    pause = min(1.3 * pause, LONGEST_PAUSE_SECONDS)
        finally:
            stop.set()
            if self._node is not None:
                with suppress(httpx.HTTPError):
                    self._client.DeactivateNode(DeactivateNodeRequest(node_id=self._node.node_id))

    def _activate(self) -> Node:
        request = ActivateNodeRequest(
            public_key=public_pem(self._identity.public), heartbeat_interval=HEARTBEAT_SECONDS
        )
        try:
            node = Node(node_id=self._client.ActivateNode(request).node_id)
        except httpx.HTTPStatusError as error:
            if error.response.status_code != httpx.codes.PRECONDITION_FAILED or not self._node_file.exists():
                raise
            node = Node(node_id=int(self._node_file.read_text() or 0))  # still taken for online, as after a kill
            self._beat(node)
        self._node_file.write_text(str(node.node_id))
        return node

    def _take_message(self, node: Node, respond: Callable[[bytes], bytes]) -> None:
        """The coordinator's front holds a pull until there is news. A reply that is lost is asked for again."""
        for message in self._client.PullMessages(PullMessagesRequest(node=node)).messages_list:
            asked, payload = message.metadata, inline_payload(message)
            route = Metadata(run_id=asked.run_id, src_node_id=node.node_id, dst_node_id=asked.src_node_id)
            route.reply_to_message_id, route.created_at, route.ttl = asked.message_id, asked.created_at, asked.ttl
            reply, tree = inline_message(respond(payload), route)
            try:
                self._client.PushMessages(
                    PushMessagesRequest(node=node, messages_list=[reply], message_object_trees=[tree])
                )
            except httpx.HTTPStatusError as error:
                if error.response.status_code != httpx.codes.FORBIDDEN:  # that run has ended
                    raise

    def _beat(self, node: Node) -> None:
        self._client.SendNodeHeartbeat(SendNodeHeartbeatRequest(node=node, heartbeat_interval=HEARTBEAT_SECONDS))
        self._node_file.touch()

    def _keep_beating(self, stop: threading.Event) -> None:
        """In a thread of its own, so that a site stays online however long it computes."""
        while not stop.wait(HEARTBEAT_SECONDS / 2):
            if (node := self._node) is not None:
                with suppress(httpx.HTTPError, ValueError, OSError):
                    self._beat(node)


def connection_problem(invite: Invite, identity: Identity) -> str | None:
    """Tries the route, the certificate, the enrolment and the clock, without disturbing a running agent."""
    with _client(invite, identity) as client:
        try:
            client.SendNodeHeartbeat(SendNodeHeartbeatRequest(node=Node(node_id=0)))
        except httpx.HTTPError as error:
            # No node has that id, so all is well if only the SuperLink itself objects.
            if isinstance(error, httpx.HTTPStatusError) and error.response.status_code == httpx.codes.UNAUTHORIZED:
                return _clock_problem(error.response)
            return diagnose(error, invite)
    return None


def diagnose(error: Exception, invite: Invite) -> str:
    if isinstance(error, httpx.HTTPStatusError):
        status = error.response.status_code
        if status == httpx.codes.FORBIDDEN:
            return "The coordinator has not enrolled this site's key, or has removed it. Send them the .pub file."
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.PRECONDITION_FAILED):
            return _clock_problem(error.response) or "The coordinator's server has restarted, or holds an old session."
        return f"{invite.address} replied with HTTP status {status}."
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return (
            f"The certificate of {invite.address} is not the one that the invitation vouches for ({error}). "
            "Check this machine's date, ask for the current invite.toml, and exempt the address from TLS inspection."
        )
    return f"Cannot reach {invite.address}: {str(error) or type(error).__name__}. Check the firewall and HTTPS_PROXY."


def _clock_problem(response: httpx.Response) -> str | None:
    if "date" not in response.headers:
        return None
    ahead = time.time() - parsedate_to_datetime(response.headers["date"]).timestamp() - 1  # it is up to 2 s old
    if MIN_TIMESTAMP_DIFF_SECONDS + 1 < -ahead < MAX_TIMESTAMP_DIFF_SECONDS - 1:
        return None
    return (
        f"This machine's clock is {abs(ahead):.0f} s {'ahead of' if ahead > 0 else 'behind'} the coordinator's. It may "
        f"be {-MIN_TIMESTAMP_DIFF_SECONDS} s ahead or {MAX_TIMESTAMP_DIFF_SECONDS} s behind at most. Synchronise both."
    )
