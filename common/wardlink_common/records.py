"""Immutable, validated data that can travel or be stored as JSON beside plain arrays.

Only the record classes of the installed code can be rebuilt, so no code ever travels.
"""

import hashlib
import json
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

_KINDS: dict[str, type["Record"]] = {}
_SCALARS = (str, int, float)


class Record(BaseModel):
    """Fields hold scalars, tuples, dicts, arrays and other records. The class name is part of the format."""

    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True, defer_build=True)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if _KINDS.setdefault(cls.__name__, cls).__module__ != cls.__module__:
            raise TypeError(f"two kinds of record are named {cls.__name__}")

    @cached_property
    def digest(self) -> str:
        """A hash of the content, equal in every process."""
        content = hashlib.sha256()

        def absorb(array: NDArray[Any]) -> object:
            content.update(array.tobytes())
            return [array.dtype.str, array.shape]

        content.update(json.dumps(flatten_record(self, absorb, lambda part: part.digest)).encode())
        return content.hexdigest()[:32]

    def replace(self, **changes: object) -> Self:
        """A changed copy. Pydantic's own copy would keep the old digest."""
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | changes)


class Shared(Record):
    """A record that is large or often repeated: it is sent once, then named by its digest."""


StoreArray = Callable[[NDArray[Any]], object]
StoreShared = Callable[[Shared], str]


def flatten_record(record: Record, store_array: StoreArray, store_shared: StoreShared) -> dict[str, object]:
    """The record as JSON values. Arrays and shared parts become what the two callbacks return."""
    kind, values = type(record), record.__dict__
    flat: dict[str, object] = {"$kind": kind.__name__}
    for name in kind.__pydantic_fields__:
        flat[name] = _flatten(values[name], store_array, store_shared)
    return flat


def _flatten(value: Any, store_array: StoreArray, store_shared: StoreShared) -> object:
    if value is None or isinstance(value, _SCALARS):
        return value
    if Shared in type(value).__mro__:  # isinstance is slow on pydantic classes
        return {"$shared": store_shared(value)}
    if isinstance(value, np.ndarray):
        return {"$array": store_array(value)}
    if isinstance(value, tuple):
        return [_flatten(item, store_array, store_shared) for item in value]
    if isinstance(value, dict):
        return {"$map": {key: _flatten(item, store_array, store_shared) for key, item in value.items()}}
    return flatten_record(value, store_array, store_shared)


def rebuild(tree: Any, load_array: Callable[[Any], NDArray[Any]], load_shared: Callable[[str], Shared]) -> Any:
    """The inverse of `flatten_record`. Malformed input raises KeyError, TypeError or ValueError."""
    if isinstance(tree, list):
        return tuple(rebuild(item, load_array, load_shared) for item in tree)
    if not isinstance(tree, dict):
        return tree
    if "$array" in tree:
        return load_array(tree["$array"])
    if "$shared" in tree:
        return load_shared(tree["$shared"])
    entries = dict(tree.get("$map", tree))
    values = {key: rebuild(item, load_array, load_shared) for key, item in entries.items()}
    return values if "$map" in tree else _KINDS[values.pop("$kind")](**values)
