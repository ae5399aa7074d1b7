"""Carries a round's messages over a Flower Grid."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from flwr.app import Message
from flwr.serverapp import Grid

from wardlink_common.errors import FederationError
from wardlink_common.flower.payload import MESSAGE_TYPE, POLL_SECONDS, unwrap, wrap


@dataclass(frozen=True)
class GridChannel:
    grid: Grid
    nodes: Mapping[str, int]
    while_waiting: Callable[[list[str]], None]
    """Told whom the round waits for, at each poll. It may raise."""

    def wait_until_online(self) -> None:
        while True:
            online = set(self.grid.get_node_ids())
            absent = [site for site, node in self.nodes.items() if node not in online]
            if not absent:
                return
            self.while_waiting(absent)
            time.sleep(20 * POLL_SECONDS)

    def __call__(self, payloads: Mapping[str, bytes]) -> dict[str, bytes]:
        """Polls by itself: `send_and_receive` sleeps for 3 s, and on a timeout drops sites silently."""
        messages = [Message(wrap(payload), self.nodes[site], MESSAGE_TYPE) for site, payload in payloads.items()]
        ids = list(self.grid.push_messages(messages))
        if len(ids) != len(messages) or not all(ids):
            raise FederationError("The SuperLink did not accept a round's messages.")
        waiting, replies, pause = dict(zip(ids, payloads, strict=True)), {}, 3 * POLL_SECONDS
        while waiting:
            self.while_waiting(list(waiting.values()))
            time.sleep(pause)
            pause = min(1.2 * pause, 0.5)
            for reply in self.grid.pull_messages(list(waiting)):
                site = waiting.pop(reply.metadata.reply_to_message_id)
                if reply.has_error():
                    raise FederationError(f"Site '{site}' dropped out. A study never goes on without a site.")
                replies[site] = unwrap(reply)
        return replies
