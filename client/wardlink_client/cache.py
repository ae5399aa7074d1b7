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
        newest = self._generations[0]
        if key not in newest:
            older = next((generation for generation in self._generations if key in generation), None)
            newest[key] = compute() if older is None else older.pop(key)
        return cast(Value, newest[key])

    def next_round(self) -> None:
        self._generations = [{}, *self._generations[:ROUNDS_KEPT]]

    def clear(self) -> None:
        self._generations = [{}]
