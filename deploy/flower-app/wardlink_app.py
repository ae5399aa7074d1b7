"""Names the installed apps. Each side imports only its own."""

from importlib import import_module

_HOMES = {"server": "wardlink_server.flower.app", "client": "wardlink_client.flower.app"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(name)
    return import_module(_HOMES[name]).app
