"""The site's ClientApp."""

from collections.abc import Callable

from flwr.app import Context, Message
from flwr.clientapp import ClientApp

from wardlink_common.flower.payload import unwrap, wrap


def client_app(respond: Callable[[bytes], bytes]) -> ClientApp:
    app = ClientApp()

    @app.query()
    def answer(message: Message, context: Context) -> Message:
        return Message(wrap(respond(unwrap(message))), reply_to=message)

    return app
