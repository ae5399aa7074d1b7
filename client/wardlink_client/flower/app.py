"""The site's ClientApp, for a stock SuperNode that is started with --node-config 'wardlink-site="FOLDER"'."""

import logging
from pathlib import Path
from typing import cast

from flwr.app import ConfigRecord, Context, Message
from flwr.clientapp import ClientApp

from wardlink_client.station.home import SiteHome
from wardlink_client.station.service import keeping_log
from wardlink_common.devices import set_device
from wardlink_common.flower.payload import WHICH_SITE, unwrap, wrap

log = logging.getLogger(__name__)
app = ClientApp()


@app.query()
def answer(message: Message, context: Context) -> Message:
    """Never raises, since Flower would send the exception's text to the coordinator."""
    try:
        reply = _respond(unwrap(message), context)
    except Exception:
        log.exception("This SuperNode cannot serve a Wardlink site.")
        reply = b""
    return Message(wrap(reply), reply_to=message)


def _respond(request: bytes, context: Context) -> bytes:
    home = SiteHome.open(Path(str(context.node_config["wardlink-site"])))
    if request == WHICH_SITE:
        return home.identity.public.encode()

    from wardlink_client.responder import Session  # slow to import, in a process that serves one message
    from wardlink_client.station.desk import Desk

    set_device(home.settings.device)
    desk = Desk(home)
    kept = context.state.config_records.get("wardlink", ConfigRecord())  # in the SuperNode's memory
    desk.sessions = {approval: Session.model_validate_json(cast(str, text)) for approval, text in kept.items()}
    with keeping_log(home):
        reply = desk.respond(request)
    context.state["wardlink"] = ConfigRecord({key: session.model_dump_json() for key, session in desk.sessions.items()})
    return reply
