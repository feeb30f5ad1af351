# cython: annotation_typing=False, binding=True
"""State is data: how objects become msgpack, and the port through which it reaches the disk.

A class declares its state once, as `SAVED`: the names of its attributes, each paired with its type
if msgpack alone would lose that. Saving, restoring and `weighing.weigh` all follow from it.

    class Tracker(Stateful):
        SAVED = ("next_id", ("tracks", dict[int, Track]))

A subclass lists only what it adds. An attribute with a `SAVED` of its own is restored in place.
A compiled class cannot inherit from `Stateful`, so it only declares `SAVED`.
"""

from array import array
from collections.abc import Sequence
from types import GenericAlias
from typing import Any, ClassVar, Protocol

import numpy as np
from msgspec import convert, msgpack

State = dict[str, Any]
Saved = tuple[str | tuple[str, Any], ...]

PUBLIC: Saved = ("*",)
"""As a `SAVED`: every public attribute."""

_ARRAY = 1
_UNSET = object()
_declared: dict[type, dict[str, Any]] = {}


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


class Stateful:
    """Extend `restore` to rebuild whatever follows from the state, such as an index."""

    __slots__ = ()
    SAVED: ClassVar[Saved] = ()
    UNSAVED: ClassVar[tuple[str, ...]] = ()
    """Attributes that take memory, but are rebuilt rather than saved."""

    def save(self) -> State:
        """To be packed at once, since it shares the object's own lists and arrays."""
        return capture(self)

    def restore(self, state: State) -> None:
        """Into an object built with the same arguments. What the state lacks is left as it is."""
        reinstate(self, state)


def pack(state: Any) -> bytes:
    """Encode plain data and arrays. Tuples and sets come back as lists."""
    return msgpack.encode(state, enc_hook=_encode)


def unpack(data: bytes) -> Any:
    return msgpack.decode(data, ext_hook=_decode)


def capture(owner: object) -> State:
    """Attributes that are not set yet, as during warm-up, are left out."""
    state = {}
    for name in declared(owner):
        if (value := getattr(owner, name, _UNSET)) is not _UNSET:
            state[name] = value if isinstance(value, (float, int, list)) else save(value)
    return state


def reinstate(owner: object, state: State) -> None:
    for name, kind in declared(owner).items():
        if (saved := state.get(name, _UNSET)) is _UNSET:
            continue
        if kind is not None:
            setattr(owner, name, convert(saved, kind, dec_hook=_build))
        elif type(saved) is dict and _has_state(part := getattr(owner, name, None)):
            restore(part, saved)
        else:
            setattr(owner, name, saved)


def to_columns(owners: Sequence[object]) -> State:
    """The state of many objects of one class, with each name written only once."""
    columns: State = {}
    for name in declared(owners[0]) if owners else ():
        column = [getattr(owner, name) for owner in owners]
        columns[name] = to_columns(column) if _has_state(column[0]) else column
    return columns


def from_columns(owners: Sequence[object], columns: State) -> None:
    for name, kind in declared(owners[0]).items() if owners else ():
        if type(column := columns.get(name)) is dict:
            from_columns([getattr(owner, name) for owner in owners], column)
        elif column is not None:
            column = column.tolist() if isinstance(column, np.ndarray) else column
            column = convert(column, GenericAlias(list, kind)) if kind else column
            for owner, value in zip(owners, column, strict=True):
                setattr(owner, name, value)


def save(value: Any) -> Any:
    if type(value) is set:
        return sorted(value)
    if type(value) is dict and _has_state(next(iter(value.values()), None)):
        return {key: save(part) for key, part in value.items()}
    if _has_state(value):
        return value.save() if hasattr(value, "save") else capture(value)
    return value


def restore(part: Any, state: State) -> None:
    if hasattr(part, "restore"):
        part.restore(state)
    else:
        reinstate(part, state)


def declared(owner: object) -> dict[str, Any]:
    """The names of its state, each with its type or None. Those of base classes come first."""
    if (kind := type(owner)) not in _declared:
        names = _declared[kind] = {}
        for base in reversed(kind.__mro__):
            saved = vars(base).get("SAVED", ())
            for entry in _public(owner) if saved is PUBLIC else saved:
                names.update([entry if isinstance(entry, tuple) else (entry, None)])
    return _declared[kind]


def _public(owner: object) -> list[str]:
    """The same whether its class is compiled or not."""
    names = (name for name in dir(owner) if name.islower() and name[0] != "_")
    return [name for name in names if not callable(getattr(owner, name))]


def _has_state(value: object) -> bool:
    return hasattr(value, "SAVED") or hasattr(value, "restore")


def _build(kind: type, saved: Any) -> Any:
    if kind is array:
        return array(np.asarray(saved).dtype.char, saved.tobytes())[:]  # a copy has no spare room
    restore(part := kind(), saved)
    return part


def _encode(value: Any) -> Any:
    if _has_state(value):
        return save(value)
    if isinstance(value, np.generic):
        return value.item()
    numbers = np.asarray(memoryview(value))  # compiled modules hold their arrays as views
    content = numbers.dtype.str, numbers.shape, numbers.tobytes()
    return msgpack.Ext(_ARRAY, msgpack.encode(content))


def _decode(_code: int, data: memoryview) -> Any:
    dtype, shape, content = msgpack.decode(data)
    return np.frombuffer(content, dtype).reshape(shape).copy()
