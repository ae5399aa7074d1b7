"""Large arrays whose memory is used again. Fresh pages from the system cost as much as a filter's pass over them."""

import math
import threading
import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_WORTH_KEEPING = 2**20  # bytes


class Pool:
    def __init__(self) -> None:
        self._free: list[NDArray[np.uint8]] = []
        self._lock = threading.Lock()

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """The memory comes back when the array and all its views are gone."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if size < _WORTH_KEEPING:
            return np.empty(shape, dtype)
        with self._lock:
            fitting = [(len(block), at) for at, block in enumerate(self._free) if len(block) >= size]
            # Spare pages cost nothing until a larger array uses them.
            block = self._free.pop(min(fitting)[1]) if fitting else np.empty(size * 3 // 2, np.uint8)
        array = np.frombuffer(block[:size].data, dtype)
        weakref.finalize(array, self._free.append, block)
        return array.reshape(shape)
