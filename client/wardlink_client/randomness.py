"""A site's secret randomness. It depends on what is measured, never on when it is asked."""

import hmac
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.special import ive, ndtri

from wardlink_common.jit import kernel
from wardlink_common.keystream import keystream

_QUANTILES = 2**16


class Randomness:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret

    def key(self, purpose: str) -> bytes:
        return hmac.digest(self._secret, purpose.encode(), "sha256")

    def uniform(self, purpose: str, count: int, dtype: DTypeLike) -> NDArray[Any]:
        return keystream(self.key(purpose), count, dtype)

    def noise(self, purpose: str, count: int, variance: float) -> NDArray[np.int32]:
        """Integers with mean zero and the given variance."""
        return _look_up(_noise_quantiles(variance), self.uniform(f"noise {purpose}", count, np.uint16))


@kernel
def _look_up(table: NDArray[np.int32], places: NDArray[np.uint16]) -> NDArray[np.int32]:
    """numpy would first widen every index."""
    found = np.empty(len(places), np.int32)
    for index in range(len(places)):
        found[index] = table[places[index]]
    return found


@lru_cache(maxsize=64)
def _noise_quantiles(variance: float) -> NDArray[np.int32]:
    """Skellam noise, whose shares add up to the same distribution however many sites there are.

    Rounding a small share of Gaussian noise would round it away. At large variance the two agree.
    """
    levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    if variance > 100:
        return np.asarray(np.rint(np.sqrt(variance) * ndtri(levels)), np.int32)
    values = np.arange(-80, 81, dtype=np.int32)
    return values[np.searchsorted(np.cumsum(ive(np.abs(values), variance)), levels)]
