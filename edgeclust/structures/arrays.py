"""Names for the shapes of numbers that pass between modules."""

from array import array
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

Point = list[float]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Numbers end to end, with a smaller header than numpy's.
if TYPE_CHECKING:
    Packed = array[Any]
else:
    Packed = array  # it takes no subscript before Python 3.12


def ascending(values: Any) -> Ints:
    """The order of an array or view along its last axis. Ties keep their order."""
    return np.asarray(values).argsort(kind="stable").astype(np.int64, copy=False)


def upper_median(values: Any) -> float:
    return float(np.sort(values)[len(values) // 2])


def widened(values: Any, room: int) -> NDArray[Any]:
    """A copy of an array or view, with zeros added to make its last axis `room` long."""
    old = np.asarray(values)
    *others, used = old.shape
    new = np.zeros((*others, room), old.dtype)
    new[..., :used] = old
    return new


def filled(size: int, value: float = 0.0) -> list[float]:
    """For an attribute that is a C array when compiled. Cython takes no `[value] * size` there."""
    return [value] * size
