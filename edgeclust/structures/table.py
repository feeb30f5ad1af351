# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""The micro-cluster table: centres with stable keys and lazily decayed weights."""

from dataclasses import dataclass
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import sqrt

from edgeclust.state import State, capture, reinstate
from edgeclust.structures.arrays import Floats, Ints

Vector: Any = cython.typedef(cython.double[::1])
Matrix: Any = cython.typedef(cython.double[:, ::1])
Keys: Any = cython.typedef(cython.longlong[::1])

FIRST_ROOM = 8
ARRAYS = ("columns", "row_keys", "row_weights", "touched")


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Table:
    """Rows 0 to `size` are live. Room doubles as needed, up to `capacity`.

    Centres are stored a field at a time, so that the compiler can scan several at once.
    `aim` measures every row from a point; the other methods then act on that point.
    """

    capacity: cython.Py_ssize_t
    decay_rate: float
    size: cython.Py_ssize_t
    next_key: cython.longlong
    now: float
    columns: Matrix
    row_keys: Keys
    row_weights: Vector
    touched: Vector
    point: Vector
    squares: Vector
    nearest: cython.Py_ssize_t
    measured: cython.bint

    def __init__(self, dims: int, capacity: int, half_life: float) -> None:
        self.capacity, self.decay_rate = capacity, 1 / half_life
        self.size = self.next_key = 0
        self.now = 0.0
        self.measured = False
        self.columns = np.zeros((dims, 0))
        self.row_keys = np.zeros(0, np.int64)
        self.row_weights = self.touched = np.zeros(0)
        self.point = np.zeros(dims)
        self._make_room(min(FIRST_ROOM, capacity))

    @cython.ccall
    def aim(self, point: list[float]) -> cython.Py_ssize_t:
        """Measure every row from `point`, and return the nearest; -1 if there is none."""
        field: cython.Py_ssize_t
        for field in range(self.point.shape[0]):
            value: float = point[field]
            if value != self.point[field]:
                self.point[field], self.measured = value, False
        if not self.measured:
            self._measure()
        return self.nearest

    @cython.cfunc
    def _measure(self) -> None:
        field: cython.Py_ssize_t
        row: cython.Py_ssize_t
        size: cython.Py_ssize_t = self.size
        for row in range(size):
            self.squares[row] = 0.0
        for field in range(self.point.shape[0]):
            value: float = self.point[field]
            for row in range(size):
                step: float = self.columns[field, row] - value
                self.squares[row] += step * step
        least: float = 1e308
        self.nearest, self.measured = -1, True
        for row in range(size):
            if self.squares[row] < least:
                self.nearest, least = row, self.squares[row]

    @cython.ccall
    def distance(self, row: cython.Py_ssize_t) -> float:
        return sqrt(self.squares[row])

    @cython.ccall
    def weight(self, row: cython.Py_ssize_t) -> float:
        fade: float = 2.0 ** ((self.touched[row] - self.now) * self.decay_rate)
        weight: float = self.row_weights[row]
        return weight * fade

    @cython.ccall
    def absorb(self, row: cython.Py_ssize_t) -> None:
        """Add the point to a row, whose centre stays the weighted mean of its points."""
        field: cython.Py_ssize_t
        weight: float = self.weight(row) + 1.0
        self.row_weights[row], self.touched[row] = weight, self.now
        self.measured = False
        for field in range(self.point.shape[0]):
            self.columns[field, row] += (self.point[field] - self.columns[field, row]) / weight

    def add(self) -> int:
        """Start a row at the point. A full table first drops its lightest tenth."""
        if self.size == self.capacity:
            self.keep(np.sort(np.argsort(self.weights(), kind="stable")[1 + self.size // 10 :]))
        if self.size == self.squares.shape[0]:
            self._make_room(min(2 * self.size, self.capacity))
        field: cython.Py_ssize_t
        row: cython.Py_ssize_t = self.size
        for field in range(self.point.shape[0]):
            self.columns[field, row] = self.point[field]
        self.row_keys[row], self.row_weights[row], self.touched[row] = self.next_key, 1.0, self.now
        self.next_key += 1
        self.size += 1
        self.measured = False
        return row

    def keep(self, rows: Ints) -> None:
        for name in ARRAYS:
            array = np.asarray(getattr(self, name))
            array[..., : len(rows)] = array[..., rows]
        self.size, self.measured = len(rows), False

    def keys(self) -> Ints:
        return np.asarray(self.row_keys)[: self.size]

    def centres(self) -> Floats:
        self.measured = False  # the caller may write through the view
        return np.asarray(self.columns)[:, : self.size].T

    def weights(self) -> Floats:
        return np.array([self.weight(row) for row in range(self.size)])

    def _make_room(self, room: int) -> None:
        for name in ARRAYS:
            old = np.asarray(getattr(self, name))
            *fields, used = old.shape
            new = np.zeros((*fields, room), old.dtype)
            new[..., :used] = old
            setattr(self, name, new)
        self.squares = np.zeros(room)

    @property
    def nbytes(self) -> int:
        return int(8 * (self.columns.shape[0] + 4) * self.columns.shape[1])

    def save(self) -> State:
        return capture(self, ("size", "next_key", "now", *ARRAYS))

    def restore(self, state: State) -> None:
        reinstate(self, state)
        self.measured = False
        self.squares = np.zeros(self.columns.shape[1])
