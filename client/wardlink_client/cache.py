"""Working arrays that a site keeps between rounds. Dropping any of them changes no answer."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

Value = TypeVar("Value")
ROUNDS_KEPT = 4


class Cache:
    """Forgets what the last few rounds did not use, so that its size follows the work in hand."""

    def __init__(self) -> None:
        self._generations: list[dict[Hashable, Any]] = [{}]

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Threads may call this side by side. If two compute one value, both get the first."""
        for generation in self._generations:
            if key in generation:
                value = generation[key]
                break
        else:
            value = compute()
        return cast(Value, self._generations[0].setdefault(key, value))

    def next_round(self) -> None:
        self._generations = [{}, *self._generations[:ROUNDS_KEPT]]

    def clear(self) -> None:
        self._generations = [{}]
