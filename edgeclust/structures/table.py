# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""The micro-cluster table: centres with stable keys and lazily decayed weights."""

from dataclasses import dataclass

import cython
import numpy as np
from cython.cimports.libc.math import exp, floor, sqrt

from edgeclust.state import State, reinstate
from edgeclust.structures.arrays import Flags, Floats, Ints, widened
from edgeclust.structures.tracker import NOISE, Grouping

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import Indices, Matrix, Vector
    from cython.cimports.edgeclust.structures.scan import scan
else:
    from edgeclust.structures.buffers import Indices, Matrix, Vector
    from edgeclust.structures.scan import scan

Located = tuple[int, float]

FIRST_ROOM = 8
ARRAYS = ("columns", "row_keys", "row_weights", "touched", "born", "variances", "labels")
FORGOTTEN = 0.5
"""The weight of a lone point, one half-life on."""
NO_CLUSTERS = 2.0
"""The score of every point while there is no cluster to measure it from."""


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Table:
    """Rows 0 to `size` are live, in order of key. Room doubles as needed, up to `capacity`.

    `aim` measures every row from a point; the other methods then act on that point. Aiming at the
    same point again is free until a centre moves, so judging and then learning costs one scan.
    """

    SAVED = ("size", "next_key", "overflows", "now", *ARRAYS)
    UNSAVED = ("point", "squares", "hits")

    capacity: cython.Py_ssize_t
    decay_rate: float
    size: cython.Py_ssize_t
    next_key: cython.longlong
    overflows: cython.longlong  # times that a row was wanted when the table was full
    now: float
    columns: Matrix  # centres, a field at a time, so that the compiler can scan several at once
    row_keys: Indices
    row_weights: Vector  # as they were when last touched
    touched: Vector
    born: Vector
    variances: Vector  # the mean squared distance of a row's points from its centre
    labels: Indices  # as at the last grouping
    point: Vector
    squares: Vector
    hits: Indices
    nearest: cython.Py_ssize_t
    measured: cython.bint

    def __init__(self, dims: int, capacity: int, half_life: float) -> None:
        self.capacity, self.decay_rate = capacity, 1 / half_life
        self.size = self.next_key = self.overflows = 0
        self.now = 0.0
        self.columns = np.zeros((dims, 0))
        self.row_keys = self.labels = np.zeros(0, np.int64)
        self.row_weights = self.touched = self.born = self.variances = np.zeros(0)
        self.point = np.zeros(dims)
        self._make_room(min(FIRST_ROOM, capacity))

    @cython.ccall
    def aim(self, point: list[float]) -> cython.Py_ssize_t:
        """Measure every row from `point`, and return the nearest; -1 if there is none."""
        for field in range(self.point.shape[0]):
            value: float = point[field]
            if value != self.point[field]:
                self.measured = False
            self.point[field] = value
        if not self.measured:
            self._measure()
        return self.nearest

    def locate(self, point: list[float], radius: float) -> Located:
        """The key of the nearest clustered row if within `radius`, and its distance in radii."""
        row: cython.Py_ssize_t = self.aim(point)
        if row >= 0 and self.labels[row] < 0:
            row = -1
            for other in range(self.size):
                if self.labels[other] >= 0 and (row < 0 or self.squares[other] < self.squares[row]):
                    row = other
        if row < 0:
            return NOISE, NO_CLUSTERS
        radii: float = min(self.distance(row) / radius, 1e300)
        return (int(self.row_keys[row]) if radii <= 1 else NOISE), radii

    def within(self, radius: float) -> list[int]:
        rows: list[int] = [0] * self._find(radius)
        for index in range(len(rows)):
            rows[index] = int(self.hits[index])
        return rows

    def in_cell(self) -> cython.Py_ssize_t:
        """The first row that rounds to the same whole numbers as the point; -1 if there is none."""
        for index in range(self._find(sqrt(self.point.shape[0]))):
            row: cython.Py_ssize_t = self.hits[index]
            for field in range(self.point.shape[0]):
                if floor(self.columns[field, row] + 0.5) != floor(self.point[field] + 0.5):
                    break
            else:
                return row
        return -1

    @cython.ccall
    def distance(self, row: cython.Py_ssize_t) -> float:
        return sqrt(self.squares[row])

    def key(self, row: cython.Py_ssize_t) -> int:
        return int(self.row_keys[row])

    @cython.ccall
    def weight(self, row: cython.Py_ssize_t) -> float:
        fade: float = 2.0 ** ((self.touched[row] - self.now) * self.decay_rate)
        return float(self.row_weights[row] * fade)

    def spread(self, row: cython.Py_ssize_t) -> float:
        """The root mean square distance of a row's points from its centre."""
        return sqrt(self.variances[row])

    def spread_with(self, row: cython.Py_ssize_t) -> float:
        """The spread that a row would have with the point."""
        return sqrt(self._variance_with(row, self.weight(row) + 1.0))

    @cython.ccall
    def count(self, row: cython.Py_ssize_t) -> float:
        """Count the point in a row, and return its new weight. The centre stays put."""
        weight: float = self.weight(row) + 1.0
        self.variances[row] = self._variance_with(row, weight)
        self.row_weights[row], self.touched[row] = weight, self.now
        return weight

    @cython.ccall
    def move(self, row: cython.Py_ssize_t, share: float) -> cython.void:
        """Move a centre this share of the way to the point."""
        for field in range(self.point.shape[0]):
            self.columns[field, row] += (self.point[field] - self.columns[field, row]) * share
        self.measured = False

    def absorb(self, row: cython.Py_ssize_t) -> None:
        """Add the point to a row, whose centre stays the weighted mean of its points."""
        self.move(row, 1.0 / self.count(row))

    def merge(self, row: cython.Py_ssize_t, other: cython.Py_ssize_t) -> None:
        """Pool two rows' points, under the key of the heavier."""
        if self.weight(row) < self.weight(other):
            row, other = other, row
        weight: float = self.weight(row) + self.weight(other)
        share: float = self.weight(other) / weight
        self.aim(self.centres()[other].tolist())
        self.variances[row] = (self.variances[row] + share * self.squares[row]) * (1.0 - share)
        self.variances[row] += share * self.variances[other]
        self.row_weights[row], self.touched[row] = weight, self.now
        self.move(row, share)
        self.remove(self.key(other))

    def withdraw(self, key: cython.longlong, point: list[float]) -> float:
        """Undo `absorb` in a table that does not decay, and return the weight left."""
        row: cython.Py_ssize_t = self.row_of(key)
        weight: float = self.row_weights[row] - 1.0
        self.row_weights[row], self.measured = weight, False
        for field in range(self.point.shape[0] if weight else 0):
            value: float = point[field]
            self.columns[field, row] -= (value - self.columns[field, row]) / weight
        return weight

    def attract(self, point: list[float], radius: float, apart: float) -> cython.Py_ssize_t:
        """Aim at a point, count it in every row within `radius`, and return how many there are.

        Each is drawn to the point by a Gaussian of its distance, three deviations to the radius.
        None moves if that would leave any two of them closer than `apart`.
        """
        self.aim(point)
        found: cython.Py_ssize_t = self._find(radius)
        for index in range(found):
            row: cython.Py_ssize_t = self.hits[index]
            self.count(row)
            # The measurement is spent, so its place can hold the share to move by.
            self.squares[row] = exp(-4.5 * (self.distance(row) / radius) ** 2)
            self.measured = False
        if not self._would_collide(found, apart):
            for index in range(found):
                self.move(self.hits[index], self.squares[self.hits[index]])
        return found

    def add(self) -> int:
        """Start a row at the point. A full table first drops its lightest tenth."""
        if self.size == self.capacity:
            self.overflows += 1
            self.keep(survivors(self.weights()))
        if self.size == self.squares.shape[0]:
            self._make_room(min(2 * self.size, self.capacity))
        row: cython.Py_ssize_t = self.size
        for field in range(self.point.shape[0]):
            self.columns[field, row] = self.point[field]
        self.row_keys[row], self.row_weights[row], self.labels[row] = self.next_key, 1.0, -1
        self.touched[row], self.born[row], self.variances[row] = self.now, self.now, 0.0
        self.next_key, self.size, self.measured = self.next_key + 1, row + 1, False
        return row

    def gather(self, points: list[list[float]]) -> int:
        """Start a row of these points, without measuring the other rows from each."""
        self.aim(points[0])
        row: cython.Py_ssize_t = self.add()
        for point in points[1:]:
            for field in range(self.point.shape[0]):
                self.point[field] = point[field]
            scan(self.columns, self.point, None, self.squares, row, row + 1)
            self.absorb(row)
        return row

    def keep(self, rows: Ints | Flags) -> None:
        """Drop all but these rows, which are in order."""
        kept: Indices = np.arange(self.size, dtype=np.int64)[rows]
        for row in range(kept.shape[0]):
            self._copy(kept[row], row)
        self.size, self.measured = kept.shape[0], False

    def remove(self, key: int) -> None:
        for row in range(self.row_of(key) + 1, self.size):
            self._copy(row, row - 1)
        self.size, self.measured = self.size - 1, False

    @cython.ccall
    def row_of(self, key: cython.longlong) -> cython.Py_ssize_t:
        """The row of a key that is in the table."""
        first: cython.Py_ssize_t = 0
        span: cython.Py_ssize_t = self.size
        while span > 1:
            half: cython.Py_ssize_t = span // 2
            first += half * (self.row_keys[first + half] <= key)
            span -= half
        return int(first)

    def keys(self) -> Ints:
        return np.asarray(self.row_keys)[: self.size]

    def centres(self) -> Floats:
        self.measured = False  # the caller may write through the view
        return np.asarray(self.columns)[:, : self.size].T

    def weights(self) -> Floats:
        weights: Vector = np.empty(self.size)
        for row in range(self.size):
            weights[row] = self.weight(row)
        return np.asarray(weights)

    def last_labels(self) -> Ints:
        return np.asarray(self.labels)[: self.size]

    def ages(self) -> Floats:
        return np.asarray(np.subtract(self.now, self.born[: self.size]))

    def idle_times(self) -> Floats:
        return np.asarray(np.subtract(self.now, self.touched[: self.size]))

    def grouped(self, labels: Ints) -> Grouping:
        """Note which rows are clustered, for `locate`, and describe them for the tracker."""
        self.last_labels()[:] = labels
        spreads = np.sqrt(np.asarray(self.variances)[: self.size, None] / self.point.shape[0])
        return Grouping(self.keys(), labels, self.weights(), self.centres(), spreads)

    def restore(self, state: State) -> None:
        reinstate(self, state)
        self._make_room(self.columns.shape[1])

    @cython.cfunc
    def _copy(self, row: cython.Py_ssize_t, to: cython.Py_ssize_t) -> cython.void:
        for field in range(self.point.shape[0]):
            self.columns[field, to] = self.columns[field, row]
        self.row_keys[to], self.labels[to] = self.row_keys[row], self.labels[row]
        self.row_weights[to], self.variances[to] = self.row_weights[row], self.variances[row]
        self.touched[to], self.born[to] = self.touched[row], self.born[row]

    @cython.cfunc
    def _measure(self) -> cython.void:
        self.nearest = scan(self.columns, self.point, None, self.squares, 0, self.size)
        self.measured = True

    @cython.cfunc
    def _find(self, radius: float) -> cython.Py_ssize_t:
        """List in `hits` the rows within `radius`, and count them."""
        found: cython.Py_ssize_t = 0
        for row in range(self.size):
            if self.squares[row] <= radius * radius:
                self.hits[found] = row
                found += 1
        return found

    @cython.cfunc
    def _would_collide(self, found: cython.Py_ssize_t, apart: float) -> cython.bint:
        for first in range(found):
            for second in range(first):
                one: cython.Py_ssize_t = self.hits[first]
                other: cython.Py_ssize_t = self.hits[second]
                square: float = 0.0
                for field in range(self.point.shape[0]):
                    step: float = self._left(one, field) - self._left(other, field)
                    square += step * step
                if square < apart * apart:
                    return True
        return False

    @cython.cfunc
    def _left(self, row: cython.Py_ssize_t, field: cython.Py_ssize_t) -> float:
        """How far from the point `attract` would leave a centre."""
        return float((self.columns[field, row] - self.point[field]) * (1.0 - self.squares[row]))

    @cython.cfunc
    def _variance_with(self, row: cython.Py_ssize_t, weight: float) -> float:
        return float((self.variances[row] + self.squares[row] / weight) * (1.0 - 1.0 / weight))

    def _make_room(self, room: int) -> None:
        for name in ARRAYS:
            setattr(self, name, widened(getattr(self, name), room))
        self.squares, self.hits, self.measured = np.zeros(room), np.zeros(room, np.int64), False


def faded(ages: Floats | Ints, half_life: float) -> Floats:
    """What is left of a weight of 1 at each age. numpy's own powers vary with the processor."""
    left: Vector = -ages / half_life
    for index in range(left.shape[0]):
        left[index] = 2.0 ** left[index]
    return np.asarray(left)


def survivors(merits: Floats) -> Ints:
    """The rows that stay, in order, when a full table drops its worst tenth."""
    return np.sort(np.argsort(merits, kind="stable")[1 + len(merits) // 10 :])
