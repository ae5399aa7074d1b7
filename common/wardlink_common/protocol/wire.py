"""Records as bytes: the length of a JSON header, the header, then the arrays."""

import json
import math
from collections.abc import Callable, MutableMapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardlink_common.errors import ProtocolError
from wardlink_common.records import Record, Shared, flatten_record, rebuild

_PLAIN_TYPES = {"<f8", "<f4", "<i8", "<i4", "<i2", "<u4", "|u1", "|b1"}


class MissingPartError(ProtocolError):
    """A message names a shared part that it does not carry and that the reader no longer holds."""


def pack(record: Record, reader_holds: Callable[[str], bool] = lambda digest: False) -> bytes:
    """`reader_holds` is asked about each shared part; those that the reader holds are only named."""
    chunks: list[bytes] = []
    parts: dict[str, object] = {}
    size = 0

    def store_array(array: NDArray[Any]) -> object:
        nonlocal size
        chunks.append(array.tobytes())
        size += array.nbytes
        return [array.dtype.str, array.shape, size - array.nbytes]

    def store_shared(part: Shared) -> str:
        if part.digest not in parts and not reader_holds(part.digest):
            parts[part.digest] = flatten_record(part, store_array, store_shared)
        return part.digest

    root = flatten_record(record, store_array, store_shared)
    header = json.dumps({"parts": parts, "root": root}, separators=(",", ":")).encode()
    return b"".join([len(header).to_bytes(4, "little"), header, *chunks])


def unpack(message: bytes, held: MutableMapping[str, Shared] | None = None) -> Record:
    """Shared parts are added to `held`, and looked up there."""
    known = {} if held is None else held
    start = 4 + int.from_bytes(message[:4], "little")
    unclaimed = len(message)

    def load_array(entry: Any) -> NDArray[Any]:
        nonlocal unclaimed
        dtype, shape, offset = entry
        if dtype not in _PLAIN_TYPES:
            raise ValueError("not a plain array")
        array = np.frombuffer(message, dtype, math.prod(shape), start + offset).reshape(shape)
        unclaimed -= array.nbytes
        if unclaimed < 0:
            raise ValueError("arrays overlap")
        return array.copy()

    def load_shared(digest: str) -> Shared:
        if digest not in known:
            raise MissingPartError(f"Part {digest} is missing.")
        return known[digest]

    try:
        header = json.loads(message[4:start])
        for digest, tree in header["parts"].items():  # a part comes after the parts that it names
            part = rebuild(tree, load_array, load_shared)
            if not isinstance(part, Shared) or part.digest != digest:
                raise ValueError("a part does not match its digest")
            known[digest] = part
        root = rebuild(header["root"], load_array, load_shared)
        if not isinstance(root, Record):
            raise ValueError("not a record")
    except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise ProtocolError("The message is malformed.") from error
    return root
