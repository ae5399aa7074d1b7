"""Runs a simulation's SuperLink and each of its sites as a process of its own, and stops when one of them does.

Imports take longer than a small study, so each is done once, here, just before the first child that needs it is forked.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from wardlink_simulations.parties import HOST, free_port, last_line

if TYPE_CHECKING:
    from wardlink_simulations.handover import SiteHandover


def main(folder: Path) -> None:
    gc.disable()  # imports make many objects and no garbage
    signal.signal(signal.SIGTERM, lambda number, frame: _stop_all())
    import wardlink_client.flower.agent  # noqa: F401
    from wardlink_common.enrolment.documents import Card
    from wardlink_common.enrolment.identity import Identity
    from wardlink_server.coordinator.home import CoordinatorHome

    home = CoordinatorHome.create(folder, HOST, free_port())
    logs = {_start("The SuperLink", folder / "superlink.log", _serve_superlink, folder): folder / "superlink.log"}
    from wardlink_client.responder import warm_up
    from wardlink_common.protocol.wire import unpack
    from wardlink_simulations.handover import Handover

    warm_up()
    size = int.from_bytes(sys.stdin.buffer.read(8))
    for number, site in enumerate(Handover.model_validate(unpack(sys.stdin.buffer.read(size))).sites):
        home.add(Card(name=f"site{number}", key=Identity(site.private_key).public))  # its own name may be anything
        log = folder / f"site{number}.log"
        logs[_start(f"Site '{site.name}'", log, _serve_site, folder, site)] = log
    _stop_after(lambda: os.read(sys.stdin.fileno(), 1))  # which ends when the coordinator's process does
    ended = wait([party.sentinel for party in logs])
    party = next(party for party in logs if party.sentinel in ended)
    party.join()
    print(f"{party.name} stopped unexpectedly (exit status {party.exitcode}). {last_line(logs[party])}", flush=True)
    _stop_all()


def _serve_superlink(folder: Path) -> None:
    from wardlink_server.coordinator.home import CoordinatorHome
    from wardlink_server.flower.superlink import serve

    _collect_only_new_objects()
    serve(CoordinatorHome.open(folder))


def _serve_site(folder: Path, given: "SiteHandover") -> None:
    from wardlink_client.flower.agent import Agent
    from wardlink_client.responder import Responder
    from wardlink_common.devices import set_device
    from wardlink_common.enrolment.identity import Identity
    from wardlink_server.coordinator.home import CoordinatorHome

    _collect_only_new_objects()
    set_device(given.device)
    agent = Agent(CoordinatorHome(folder).invite, Identity(given.private_key), folder / f"{os.getpid()}.node")
    agent.serve(Responder(given.site()).respond, threading.Event())


def _collect_only_new_objects() -> None:
    gc.freeze()
    gc.enable()


def _start(name: str, log: Path, serve: Callable[..., None], *arguments: Any) -> BaseProcess:
    log.touch()
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")  # unsafe elsewhere
    party: BaseProcess = context.Process(target=_be_party, args=(log, serve, arguments), name=name, daemon=True)
    party.start()
    return party


def _be_party(log: Path, serve: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    _stop_after(parent.join)
    sys.stderr = log.open("a", buffering=1, encoding="utf-8")
    serve(*arguments)


def _stop_after(block: Callable[[], object]) -> None:
    def watch() -> None:
        block()
        _stop_all()

    threading.Thread(target=watch, daemon=True).start()


def _stop_all() -> NoReturn:
    """Nothing that they hold need last, so none is asked to stop."""
    children = multiprocessing.active_children()
    for child in children:
        child.kill()
    for child in children:
        child.join()
    os._exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
