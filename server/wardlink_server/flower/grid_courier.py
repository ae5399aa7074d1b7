"""Carries messages to stock SuperNodes, through Flower's public Grid."""

import time
from collections.abc import Mapping

from flwr.app import Message
from flwr.serverapp import Grid

from wardlink_common.errors import FederationError
from wardlink_common.flower.payload import MESSAGE_TYPE, WHICH_SITE, unwrap, wrap
from wardlink_server.courier import LIFETIME

POLL_SECONDS = 0.5
MOST_FAILURES = 5


class GridCourier:
    """It asks each node for its site's key. The signatures on later replies prove the claim."""

    def __init__(self, grid: Grid, roster: Mapping[str, str]) -> None:
        self._grid, self._sites = grid, {key.encode(): site for site, key in roster.items()}
        self._nodes: dict[str, int] = {}
        self._asked: set[int] = set()
        self._payloads: dict[str, bytes] = {}
        self._open: dict[str, tuple[int, str | None]] = {}
        """By message id: the node, and its site unless the message asks which that is."""
        self._failures: dict[str, int] = {}

    def send(self, payloads: Mapping[str, bytes]) -> None:
        self._payloads |= payloads

    def receive(self) -> dict[str, bytes]:
        online = set(self._grid.get_node_ids())
        self._asked &= online
        self._nodes = {site: node for site, node in self._nodes.items() if node in online}
        for node in online - self._asked:
            self._asked.add(node)
            self._push(node, None, WHICH_SITE)
        for site in (self._payloads.keys() & self._nodes.keys()) - {site for _, site in self._open.values()}:
            self._push(self._nodes[site], site, self._payloads[site])
        time.sleep(POLL_SECONDS)
        replies = {}
        for reply in self._grid.pull_messages(list(self._open)) if self._open else ():
            (node, sender), payload = self._open.pop(reply.metadata.reply_to_message_id), unwrap(reply)
            if sender is None:
                self._nodes |= {self._sites[payload]: node} if payload in self._sites else {}
            elif payload:
                replies[sender], self._failures[sender] = payload, 0
                del self._payloads[sender]
            else:  # Flower's error text is not passed on: it is the node's own
                self._failures[sender] = self._failures.get(sender, 0) + 1
                if self._failures[sender] >= MOST_FAILURES:
                    raise FederationError(f"The SuperNode of site '{sender}' keeps failing. See its log.")
        return replies

    def describe(self, site: str) -> str:
        return site if site in self._nodes else f"{site} (no SuperNode serves it)"

    def _push(self, node: int, site: str | None, payload: bytes) -> None:
        ids = list(self._grid.push_messages([Message(wrap(payload), node, MESSAGE_TYPE, ttl=LIFETIME)]))
        if not ids or not ids[0]:
            raise FederationError("The SuperLink did not accept a message.")
        self._open[ids[0]] = node, site
