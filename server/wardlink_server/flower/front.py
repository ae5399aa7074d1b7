"""What stands before the SuperLink, whose one application also serves a Control API without authentication.

The public door lets enrolled sites make five Fleet calls. The private door, on loopback, takes a token.
Both hold a pull back until it is worth passing on, so that nobody polls: a round takes one pull and one push a party.
"""

import asyncio
import hmac
from collections import defaultdict
from contextlib import suppress

from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wardlink_common.protocol.messages import LARGEST_MESSAGE
from wardlink_server.flower.admission import Admission, holds_key
from wardlink_server.flower.headers import NODES_HEADER, TOKEN_HEADER

SITE_HOLD_SECONDS = 10.0
COORDINATOR_HOLD_SECONDS = 0.5
_SMALL = 2**12
_LARGEST_BODY = {
    b"/v1/fleet/activate-node": _SMALL,
    b"/v1/fleet/deactivate-node": _SMALL,
    b"/v1/fleet/send-node-heartbeat": _SMALL,
    b"/v1/fleet/pull-messages": _SMALL,
    b"/v1/fleet/push-messages": LARGEST_MESSAGE + _SMALL,
}


class _Inbox:
    """A site answers each message before it pulls again, so while it is idle it owes no reply."""

    def __init__(self) -> None:
        self.undelivered = 1  # a first pull is not held, so that a site hears at once of a restart
        self.idle, self._posted = asyncio.Event(), asyncio.Event()

    def post(self) -> None:
        self.undelivered += 1
        self.idle.clear()
        self._posted.set()

    async def await_post(self) -> None:
        if not self.undelivered:
            self._posted.clear()
            self.idle.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(SITE_HOLD_SECONDS):
                    await self._posted.wait()
            self.idle.clear()


class Front:
    def __init__(self, superlink: ASGIApp, admission: Admission, token: str) -> None:
        self._superlink, self._admission, self._token = superlink, admission, token.encode()
        self._inboxes: dict[int, _Inbox] = defaultdict(_Inbox)

    async def public(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        # The path as it was sent must equal one of five, so no other spelling of any path gets through.
        largest = _LARGEST_BODY.get(scope["raw_path"])
        if largest is None or scope["method"] != "POST" or scope["query_string"]:
            refusal = 404
        elif (site := self._admission.claimed_site(headers)) is None:
            refusal = 403
        elif b"transfer-encoding" in headers or int(headers.get(b"content-length", 0)) > largest:
            refusal = 413
        elif not holds_key(site[0], headers):
            refusal = 401
        else:
            # Flower chooses what to authenticate by a URL that is rebuilt from the Host header.
            scope["headers"] = list((headers | {b"host": b"superlink"}).items())
            if scope["path"].endswith("/pull-messages"):
                return await self._pull_for_site(self._inboxes[site[1]], scope, receive, send)
            return await self._superlink(scope, receive, send)
        return await PlainTextResponse("Refused", refusal)(scope, receive, send)

    async def private(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        if not hmac.compare_digest(headers.get(TOKEN_HEADER.encode(), b""), self._token):
            return await PlainTextResponse("Refused", 403)(scope, receive, send)
        inboxes = {node: self._inboxes[int(node)] for node in headers.get(NODES_HEADER.encode(), b"").split()}
        if scope["path"].endswith("/pull-messages"):
            with suppress(TimeoutError):
                async with asyncio.timeout(COORDINATOR_HOLD_SECONDS):
                    for inbox in inboxes.values():
                        await inbox.idle.wait()
            idle = b" ".join(node for node, inbox in inboxes.items() if inbox.idle.is_set())
            response = await self._ask(scope, receive)
            response[0]["headers"] = [*response[0]["headers"], (NODES_HEADER.encode(), idle)]
        else:
            response = await self._ask(scope, receive)
            for inbox in inboxes.values():  # before the response goes, or the next pull would take them for idle
                inbox.post()
        return await _send_all(response, send)

    async def _pull_for_site(self, inbox: _Inbox, scope: Scope, receive: Receive, send: Send) -> None:
        await inbox.await_post()
        expected = inbox.undelivered
        response = await self._ask(scope, receive)
        if response[0]["status"] == 200:
            # A pull brings one message. If it brings none, those that were expected ended with their runs.
            gone = 1 if any(part.get("body") for part in response) else expected
            inbox.undelivered = max(inbox.undelivered - gone, 0)
        await _send_all(response, send)

    async def _ask(self, scope: Scope, receive: Receive) -> list[Message]:
        response: list[Message] = []

        async def keep(part: Message) -> None:
            response.append(part)

        await self._superlink(scope, receive, keep)
        return response


async def _send_all(response: list[Message], send: Send) -> None:
    for part in response:
        await send(part)
