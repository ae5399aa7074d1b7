"""The site's long-running process."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler

from wardlink_client.station.home import SiteHome
from wardlink_common.devices import set_device
from wardlink_common.enrolment.stored import OWNER_ONLY, in_use, sole_user

STALE_SECONDS = 60

log = logging.getLogger(__name__)


@contextmanager
def keeping_log(home: SiteHome) -> Iterator[None]:
    """Only this file gets the details of an error. They may quote patients' data, and a console may be shipped."""
    home.log_file.touch(OWNER_ONLY)
    details = RotatingFileHandler(home.log_file, maxBytes=2**24, backupCount=4, encoding="utf-8")
    details.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    headlines = logging.StreamHandler()
    headlines.setFormatter(_Headline())
    logger = logging.getLogger("wardlink_client")
    logger.handlers, logger.propagate = [details, headlines], False
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.handlers, logger.propagate = [], True
        details.close()


class _Headline(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        more = " The details are in site.log." if record.exc_info else ""
        return f"{self.formatTime(record)} {record.getMessage()}{more}"


def serve_site(home: SiteHome) -> None:
    """Until the process is told to stop."""
    from wardlink_client.flower.agent import Agent  # these are slow to import, and a health check needs none
    from wardlink_client.responder import warm_up
    from wardlink_client.station.desk import Desk

    os.umask(0o077)
    with sole_user(home.agent_lock, f"An agent is already running for {home.folder}."), keeping_log(home):
        set_device(home.settings.device)
        desk = Desk(home)
        warm_up()
        log.info("Site '%s' starts. Its fingerprint is %s.", home.card.name, home.card.fingerprint)
        Agent(home.invite, home.identity, home.node_file).serve(desk.respond, threading.Event(), desk.tidy)


def agent_state(home: SiteHome) -> str:
    if not in_use(home.agent_lock):
        return "not running"
    recent = home.node_file.exists() and time.time() - home.node_file.stat().st_mtime < STALE_SECONDS
    return "connected" if recent else "running, but not connected"
