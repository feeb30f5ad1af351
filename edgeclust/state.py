"""State is data: how objects become msgpack, and the port through which it reaches the disk."""

from collections.abc import Iterable
from typing import Any, Protocol

import msgpack
import numpy as np

State = dict[str, Any]

_ARRAY = 1


class Pages(Protocol):
    """Write-once blobs. A page's number means nothing, and must never affect a result."""

    @property
    def has_room(self) -> bool:
        """False when the disk or its limit is full: keep in memory what could be paged out."""

    def reserve(self) -> int: ...

    def write(self, page: int, data: bytes) -> None: ...

    def read(self, page: int) -> bytes | None:
        """None if the page is damaged. The store warns and counts; the caller carries on."""

    def free(self, page: int) -> None: ...


def pack(state: Any) -> bytes:
    """Encode plain data and arrays. Tuples and sets come back as lists."""
    packed: bytes = msgpack.packb(state, default=_encode)
    return packed


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, ext_hook=_decode, strict_map_key=False)


def capture(owner: object, names: Iterable[str]) -> State:
    """The named attributes, to be packed at once. Parts with their own `save` are asked."""
    parts = ((name, getattr(owner, name)) for name in names)
    return {name: part.save() if hasattr(part, "save") else part for name, part in parts}


def reinstate(owner: object, state: State) -> None:
    """Undo `capture`, on an object built with the same arguments as the captured one."""
    for name, saved in state.items():
        part = getattr(owner, name, None)
        if part is not None and hasattr(part, "restore"):
            part.restore(saved)
        else:
            setattr(owner, name, saved)


def _encode(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, set | frozenset):
        return sorted(value)
    array = np.asarray(memoryview(value))  # compiled modules hold their arrays as views
    return msgpack.ExtType(_ARRAY, msgpack.packb([array.dtype.str, array.shape, array.tobytes()]))


def _decode(_code: int, data: bytes) -> Any:
    dtype, shape, content = msgpack.unpackb(data)
    return np.frombuffer(content, dtype).reshape(shape).copy()
