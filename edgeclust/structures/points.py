# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
# cython: infer_types=True
"""Raw points in numbered slots, and a KD-tree for range search among some of them."""

from dataclasses import dataclass
from math import gcd

import cython
import numpy as np

from edgeclust.state import State, reinstate
from edgeclust.structures.arrays import Floats, widened

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import IndexMatrix, Indices, Vector
else:
    from edgeclust.structures.buffers import IndexMatrix, Indices, Vector

FIRST_ROOM = 16
GOLDEN_SECTION = 0.6180339887


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Points:
    """Slots 0 to `size` are filled. Room doubles as needed, up to `capacity`."""

    SAVED = ("size", "values")

    dims: cython.Py_ssize_t
    capacity: cython.Py_ssize_t
    size: cython.Py_ssize_t
    values: Vector

    def __init__(self, dims: int, capacity: int) -> None:
        self.dims, self.capacity, self.size = dims, capacity, 0
        self.values = np.zeros(0)

    def put(self, slot: cython.Py_ssize_t, point: list[float]) -> None:
        """Overwrite a slot, or fill the next."""
        if slot * self.dims == self.values.shape[0]:
            room = min(max(2 * slot, FIRST_ROOM), self.capacity)
            self.values = widened(self.values, room * self.dims)
        self.size = max(self.size, slot + 1)
        for field in range(self.dims):
            self.values[slot * self.dims + field] = point[field]

    def get(self, slot: cython.Py_ssize_t) -> list[float]:
        point: list[float] = [0.0] * self.dims
        for field in range(self.dims):
            point[field] = float(self.values[slot * self.dims + field])
        return point

    def mean(self, slots: list[int]) -> list[float]:
        point: list[float] = [0.0] * self.dims
        for field in range(self.dims):
            total: float = 0.0
            for each in slots:
                slot: cython.Py_ssize_t = each
                total += self.values[slot * self.dims + field]
            point[field] = total / len(slots)
        return point

    def array(self) -> Floats:
        return np.asarray(self.values).reshape(-1, self.dims)[: self.size]


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class KDTree:
    """A set of slots. Remove a slot before overwriting its point.

    A removed point's node stays as a tombstone. The tree is rebuilt when the nodes run out, or when
    points arriving in order have made it lopsided. Its shape never shows in an answer.
    """

    SAVED = ("size", "strain", "slots", "fields", "cuts", "children")
    UNSAVED = ("waiting",)

    points: Points
    size: cython.Py_ssize_t  # nodes, tombstones included
    strain: cython.Py_ssize_t  # steps taken by insertions since the last rebuilding
    slots: Indices  # -1 for a tombstone
    fields: Indices
    cuts: Vector
    children: IndexMatrix  # below the cut, and at or above it; 0 for none
    waiting: Indices

    def __init__(self, points: Points) -> None:
        self.points = points
        self._rebuild([])

    def insert(self, slot: cython.Py_ssize_t) -> None:
        if self.size == self.slots.shape[0] or self.strain > 64 * self.size:
            self._rebuild(self.members())
        self._attach(slot)

    def remove(self, slot: cython.Py_ssize_t) -> None:
        node: cython.Py_ssize_t = 0
        while self.slots[node] != slot:
            node = self.children[node, self._side(node, slot)]
            assert node, "the slot is not in the tree"
        self.slots[node] = -1

    def within(self, centre: list[float], radius: float) -> list[int]:
        """The slots whose points are at most `radius` from `centre`, in order."""
        found: list[int] = []
        pending: cython.Py_ssize_t = min(self.size, 1)
        self.waiting[0] = 0
        while pending:
            pending -= 1
            node: cython.Py_ssize_t = self.waiting[pending]
            value: float = centre[self.fields[node]]
            beyond: float = value - self.cuts[node]
            if self.children[node, 0] and beyond <= radius:
                self.waiting[pending] = self.children[node, 0]
                pending += 1
            if self.children[node, 1] and beyond >= -radius:
                self.waiting[pending] = self.children[node, 1]
                pending += 1
            if self.slots[node] >= 0 and -radius <= beyond <= radius:
                square: float = 0.0
                for field in range(self.points.dims):
                    value = centre[field]
                    step: float = value - self._value(self.slots[node], field)
                    square += step * step
                if square <= radius * radius:
                    found.append(int(self.slots[node]))
        found.sort()
        return found

    def members(self) -> list[int]:
        slots = np.asarray(self.slots)[: self.size]
        members: list[int] = np.sort(slots[slots >= 0]).tolist()
        return members

    def restore(self, state: State) -> None:
        reinstate(self, state)
        self.waiting = np.zeros(self.slots.shape[0], np.int64)

    def _rebuild(self, members: list[int]) -> None:
        """Insert the members a golden section apart, which spreads out any that came in order."""
        count = len(members)
        room = count + count // 2 + 4 * FIRST_ROOM
        self.slots, self.fields, self.waiting = np.zeros((3, room), np.int64)
        self.cuts, self.children, self.size = np.zeros(room), np.zeros((room, 2), np.int64), 0
        stride = int(count * GOLDEN_SECTION)
        while gcd(stride, count) > 1:
            stride += 1
        for index in range(count):
            self._attach(members[index * stride % count])
        self.strain = 0

    @cython.cfunc
    def _attach(self, slot: cython.Py_ssize_t) -> cython.void:
        field: cython.Py_ssize_t = 0
        if self.size:
            node: cython.Py_ssize_t = 0
            while self.children[node, self._side(node, slot)]:
                node = self.children[node, self._side(node, slot)]
                self.strain += 1
            self.children[node, self._side(node, slot)] = self.size
            field = (self.fields[node] + 1) % self.points.dims
        self.slots[self.size], self.fields[self.size] = slot, field
        self.cuts[self.size] = self._value(slot, field)
        self.size += 1

    @cython.cfunc
    def _side(self, node: cython.Py_ssize_t, slot: cython.Py_ssize_t) -> cython.Py_ssize_t:
        return 1 if self._value(slot, self.fields[node]) >= self.cuts[node] else 0

    @cython.cfunc
    def _value(self, slot: cython.Py_ssize_t, field: cython.Py_ssize_t) -> float:
        return float(self.points.values[slot * self.points.dims + field])
