"""A resident agent on the Fleet API. The site's only use of Flower's private modules.

A stock SuperNode starts a process for each message and runs whatever app it is sent. This one stays in
memory and never asks for the app.
"""

import threading
from functools import partial

from cryptography.hazmat.primitives.asymmetric import ec
from flwr.app import Context, Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.supercore.inflatable.inflatable_object import (
    get_all_nested_objects,
    get_object_tree,
    no_object_id_recompute,
)
from flwr.supercore.inflatable.inflatable_utils import pull_and_inflate_object_from_tree, push_objects
from flwr.supercore.task_identity import TaskIdentity
from flwr.supernode.fleet_http_connection import http_request_response

from wardlink_common.flower.payload import POLL_SECONDS

LONGEST_POLL_SECONDS = 0.5


def serve(
    app: ClientApp, address: str, authority: bytes, key: ec.EllipticCurvePrivateKey, stop: threading.Event
) -> None:
    """Answer messages until `stop` is set. `authority` is the PEM certificate that vouches for the SuperLink."""
    with http_request_response(address, False, authority, (key, key.public_key())) as connection:
        node, receive, send, _, _, pull, push, confirm = connection
        pause = POLL_SECONDS
        while not stop.wait(pause):
            received = receive()
            if received is None:
                pause = min(1.2 * pause, LONGEST_POLL_SECONDS)
                continue
            envelope, tree = received
            run = envelope.metadata.run_id
            message = pull_and_inflate_object_from_tree(
                tree,
                partial(pull, run),
                partial(confirm, run),
                return_type=Message,
                initial_backoff=POLL_SECONDS,
            )
            message.metadata.__dict__["_message_id"] = envelope.metadata.message_id
            TaskIdentity.task_id, TaskIdentity.run_id, TaskIdentity.node_id = 0, run, node
            reply = app(message, Context(run, node, {}, RecordDict(), {}))
            with no_object_id_recompute():
                reply.metadata.__dict__["_message_id"] = reply.object_id
                wanted, session = send(reply, get_object_tree(reply), 0.0)
                push_objects(get_all_nested_objects(reply), partial(push, run, session), object_ids_to_push=wanted)
            pause = 4 * POLL_SECONDS
