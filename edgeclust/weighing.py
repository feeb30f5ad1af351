# cython: boundscheck=False, wraparound=False
"""About how much memory an object holds, going by the state that its class declares.

Sizes follow from lengths, never from spare room. The memory limit then acts at the same record
whether or not there was a restart on the way.
"""

from array import array
from sys import getsizeof
from typing import Any

import cython
import numpy as np
from msgspec import Struct

from edgeclust.state import declared

# As CPython lays them out on 64 bits.
POINTER: int = cython.declare(cython.Py_ssize_t, 8)
NUMBER: int = cython.declare(cython.Py_ssize_t, 32)
HEADER: int = cython.declare(cython.Py_ssize_t, 64)
DICT_ENTRY: int = cython.declare(cython.Py_ssize_t, 40)
ARRAY_HEADER: int = cython.declare(cython.Py_ssize_t, 160)
VIEW_HEADER: int = cython.declare(cython.Py_ssize_t, 400)

_layouts: dict[type, tuple[int, tuple[str, ...]]] = {}


@cython.ccall
def weigh(value: Any) -> cython.Py_ssize_t:
    kind = type(value)
    layout = _layouts.get(kind)
    if layout is not None:
        total: cython.Py_ssize_t = layout[0]
        for name in layout[1]:
            total += weigh(getattr(value, name, None))
        return total
    if value is None or (isinstance(value, (int, np.integer, np.bool_)) and -5 <= value <= 256):
        return 0  # Python shares these
    if kind is float or kind is int or isinstance(value, np.generic):
        return NUMBER
    if kind is str or kind is bytes:
        return HEADER + len(value)
    if kind is array:
        return HEADER + int(len(value) * value.itemsize)
    if isinstance(value, (list, tuple, set)):
        return HEADER + POINTER * len(value) + _weigh_all(value)
    if isinstance(value, dict):
        return HEADER + DICT_ENTRY * len(value) + _weigh_all(value) + _weigh_all(value.values())
    if hasattr(value, "strides"):
        return int(value.nbytes) + (ARRAY_HEADER if kind is np.ndarray else VIEW_HEADER)
    _layouts[kind] = _layout_of(value)
    return weigh(value)


@cython.cfunc
def _weigh_all(items: Any) -> cython.Py_ssize_t:
    total: cython.Py_ssize_t = 0
    for item in items:
        total += NUMBER if type(item) is float else weigh(item)
    return total


def _layout_of(value: Any) -> tuple[int, tuple[str, ...]]:
    """The size of each object of its class, and the attributes that take memory besides."""
    if isinstance(value, Struct):
        return getsizeof(value), value.__struct_fields__
    if hasattr(value, "FIXED_BYTES"):
        return value.FIXED_BYTES, ()
    names = (*declared(value), *getattr(value, "UNSAVED", ()))
    if type(value).__dictoffset__:
        return 2 * HEADER + POINTER * len(names), names
    return getsizeof(value), tuple([name for name in names if not _is_inline(value, name)])


def _is_inline(value: Any, name: str) -> bool:
    """A compiled class holds its numbers and C arrays within itself. Reading one makes a copy."""
    held = getattr(value, name)
    return isinstance(held, int | float) or (
        type(held) is list and held is not getattr(value, name)
    )
