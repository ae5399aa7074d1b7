"""Packages whose modules each register something."""

import pkgutil
from importlib import import_module
from types import ModuleType


def import_all(package: str) -> list[ModuleType]:
    """The package's own modules, in order of name."""
    found = pkgutil.iter_modules(import_module(package).__path__)
    return [import_module(f"{package}.{module.name}") for module in found]
