"""What stands before the SuperLink, whose one application also serves a Control API without authentication.

The public door lets enrolled keys make five Fleet calls. The private door, on loopback, takes a token.
Both hold back an empty reply to a pull until there is news, so that nobody needs to poll.
"""

import asyncio
import hmac
from collections.abc import Callable
from contextlib import suppress

from flwr.supercore.constant import FLEET_HTTP_PUBLIC_KEY_HEADER
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wardlink_common.protocol.messages import LARGEST_MESSAGE

TOKEN_HEADER = "x-wardlink-token"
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


class _News:
    def __init__(self) -> None:
        self.next = asyncio.Event()

    def announce(self) -> None:
        self.next.set()
        self.next = asyncio.Event()


class Front:
    def __init__(self, superlink: ASGIApp, admit: Callable[[bytes], bool], token: str) -> None:
        """`admit` is given the header in which a caller names its key. The SuperLink checks that it holds it."""
        self._superlink, self._admit, self._token = superlink, admit, token.encode()
        self._requests, self._replies = _News(), _News()

    async def public(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        # The path as it was sent must equal one of five, so no other spelling of any path gets through.
        largest = _LARGEST_BODY.get(scope["raw_path"])
        if largest is None or scope["method"] != "POST" or scope["query_string"]:
            refusal = 404
        elif not self._admit(headers.get(FLEET_HTTP_PUBLIC_KEY_HEADER.encode(), b"")):
            refusal = 403
        elif b"transfer-encoding" in headers or int(headers.get(b"content-length", 0)) > largest:
            refusal = 413
        else:
            # Flower chooses what to authenticate by a URL that is rebuilt from the Host header.
            scope["headers"] = list((headers | {b"host": b"superlink"}).items())
            return await self._pass_on(scope, receive, send, self._requests, self._replies, SITE_HOLD_SECONDS)
        return await PlainTextResponse("Refused", refusal)(scope, receive, send)

    async def private(self, scope: Scope, receive: Receive, send: Send) -> None:
        if hmac.compare_digest(dict(scope["headers"]).get(TOKEN_HEADER.encode(), b""), self._token):
            await self._pass_on(scope, receive, send, self._replies, self._requests, COORDINATOR_HOLD_SECONDS)
        else:
            await PlainTextResponse("Refused", 403)(scope, receive, send)

    async def _pass_on(
        self, scope: Scope, receive: Receive, send: Send, awaited: _News, brought: _News, hold: float
    ) -> None:
        news = awaited.next  # taken first, so that news during the call is not missed
        response: list[Message] = []

        async def keep(part: Message) -> None:
            response.append(part)

        await self._superlink(scope, receive, keep)
        if scope["path"].endswith("/push-messages"):
            brought.announce()
        elif scope["path"].endswith("/pull-messages") and not any(part.get("body") for part in response):
            with suppress(TimeoutError):
                await asyncio.wait_for(news.wait(), hold)
        for part in response:
            await send(part)
