"""Serves Flower's stock SuperLink application behind the front. Its state is in memory: nothing in it need last."""

import asyncio
import ipaddress
import logging
import secrets
import socket
import ssl
from functools import partial
from pathlib import Path

import uvicorn
from flwr.common.constant import HEARTBEAT_DEFAULT_INTERVAL, NOOP_ACCOUNT_NAME, NOOP_FLWR_AID, Status
from flwr.server.superlink.linkstate import LinkState
from flwr.superlink.main import create_app
from starlette.types import ASGIApp
from uvicorn.loops.auto import auto_loop_factory

from wardlink_common.enrolment.stored import sole_user
from wardlink_common.errors import WardlinkError
from wardlink_server.coordinator.home import CoordinatorHome, Door
from wardlink_server.flower.admission import Admission
from wardlink_server.flower.front import Front

UPKEEP_SECONDS = 60

log = logging.getLogger(__name__)


def serve(home: CoordinatorHome, listen: str | None = None, port: int | None = None) -> None:
    """Until the process is told to stop. By default, on the invitation's port."""
    invite = home.invite
    with sole_user(home.server_lock, f"A server is already running for {home.folder}."):
        home.door_file.unlink(missing_ok=True)  # a killed server leaves it behind
        listen, port = listen or _default_listen(invite.host), port or invite.port
        try:
            public = socket.create_server((listen, port), family=socket.AF_INET6 if ":" in listen else socket.AF_INET)
        except OSError as error:
            raise WardlinkError(f"Cannot listen on {listen}, port {port}: {error.strerror}.") from error
        with public, socket.create_server(("127.0.0.1", 0)) as private:
            log.info("Listening on %s, port %d, for sites that connect to %s.", listen, port, invite.address)
            try:
                with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
                    runner.run(_serve(home, public, private))
            finally:
                home.door_file.unlink(missing_ok=True)


def _default_listen(host: str) -> str:
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        return "0.0.0.0"
    return str(address if address.is_loopback else type(address)(0))


async def _serve(home: CoordinatorHome, public: socket.socket, private: socket.socket) -> None:
    logging.getLogger("flwr").setLevel(logging.CRITICAL)  # it logs every message, and expected refusals as errors
    superlink = create_app()
    superlink.state.enable_supernode_auth = True
    state: LinkState = superlink.state.linkstate_factory.state()
    door = Door(port=private.getsockname()[1], token=secrets.token_hex(32))
    front = Front(superlink, Admission(home, partial(_register, state)), door.token)
    home.renew_if_due()
    outer, inner = _server(front.public, home.certificate_file), _server(front.private, None)
    for listener in (public, private):  # inherited by connections: a response's two parts must not wait for an ACK
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    door.save(home.door_file)
    assert outer.config.ssl is not None
    upkeep = asyncio.create_task(_keep_up(home, state, outer.config.ssl))
    await asyncio.gather(outer.serve([public]), inner.serve([private]))
    upkeep.cancel()


def _register(state: LinkState, key: bytes) -> int:
    known = state.get_node_id_by_public_key(key)
    return known or state.create_node(NOOP_FLWR_AID, NOOP_ACCOUNT_NAME, key, HEARTBEAT_DEFAULT_INTERVAL)


def _server(app: ASGIApp, certificate: Path | None) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        ssl_certfile=certificate,
        ssl_ciphers="ECDHE+AESGCM:ECDHE+CHACHA20",
        proxy_headers=False,
        server_header=False,
        access_log=False,
        log_config=None,
        log_level="critical",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=1,
    )
    config.load()
    return uvicorn.Server(config)


async def _keep_up(home: CoordinatorHome, state: LinkState, tls: ssl.SSLContext) -> None:
    while True:
        await asyncio.sleep(UPKEEP_SECONDS)
        for run in state.get_run_info(statuses=[Status.FINISHED]):  # Flower keeps a killed run's messages for ever
            state.cleanup_run(run.run_id)
        try:
            home.renew_if_due()
            tls.load_cert_chain(home.certificate_file)
        except (WardlinkError, OSError, ValueError) as error:
            log.error("The certificate could not be renewed: %s", error)
