"""A cache for keys that come from outside, and so may be many or long."""

from collections.abc import Callable
from typing import TypeVar

MOST_BYTES = 2_000_000

_ENTRY_BYTES = 300
_CHARACTER_BYTES = 4

Key = TypeVar("Key")
Value = TypeVar("Value")


class Cache(dict[Key, Value]):
    """Look up any key. It is emptied when full, by the size of its keys and not their number."""

    def __init__(self, compute: Callable[[Key], Value]) -> None:
        self._compute, self._nbytes = compute, 0

    def __missing__(self, key: Key) -> Value:
        if self._nbytes > MOST_BYTES:
            self.clear()
            self._nbytes = 0
        self._nbytes += _ENTRY_BYTES + _CHARACTER_BYTES * len(str(key))
        value = self[key] = self._compute(key)
        return value
