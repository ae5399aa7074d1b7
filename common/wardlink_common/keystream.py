"""Unpredictable bytes from a key, for masks and noise."""

from typing import Any

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from numpy.typing import DTypeLike, NDArray


def keystream(key: bytes, count: int, dtype: DTypeLike) -> NDArray[Any]:
    """`count` uniform integers from ChaCha20. The nonce is fixed, so a key must serve one purpose only."""
    values = np.zeros(count, np.dtype(dtype).newbyteorder("<"))
    buffer = values.view(np.uint8).data
    Cipher(algorithms.ChaCha20(key, bytes(16)), mode=None).encryptor().update_into(buffer, buffer)
    return values
