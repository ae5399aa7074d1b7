"""What carries bytes to the sites and back, however long that takes."""

from collections.abc import Callable, Mapping
from typing import Protocol

Waiting = Callable[[list[str]], None]
"""Told whom a run waits for, about twice a second. It may raise."""
LIFETIME = 30 * 86400.0
"""Seconds for which a SuperLink keeps a message."""


class Courier(Protocol):
    def send(self, payloads: Mapping[str, bytes]) -> None:
        """Each is delivered, perhaps more than once, until its site replies. A site has one open at a time."""

    def receive(self) -> dict[str, bytes]:
        """The replies that have come. It waits a moment for one."""

    def describe(self, site: str) -> str:
        """The site's name, with what is known of why it has not replied."""


def exchange(courier: Courier, waiting: Waiting, payloads: Mapping[str, bytes]) -> dict[str, bytes]:
    """Every site's reply: a study never goes on without a site."""
    courier.send(payloads)
    replies: dict[str, bytes] = {}
    while absent := [site for site in payloads if site not in replies]:
        waiting([courier.describe(site) for site in absent])
        replies |= courier.receive()
    return replies
