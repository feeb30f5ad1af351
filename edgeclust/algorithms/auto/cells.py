# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""The cells that summarise the readings: a table of micro-clusters, and each field's steps."""

from dataclasses import dataclass
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import fabs, sqrt

from edgeclust.state import State, capture, reinstate
from edgeclust.structures.arrays import Floats, Ints

if cython.compiled:
    from cython.cimports.edgeclust.structures.scan import scan
else:
    from edgeclust.structures.scan import scan

Vector: Any = cython.typedef(cython.double[::1])
Matrix: Any = cython.typedef(cython.double[:, ::1])
Rows: Any = cython.typedef(cython.longlong[::1])

FAR = cython.declare(cython.double, 1e300)
SPARE_ROOM = 8

# The rows of `by_cell`. The first is scratch space, and is not saved.
SQUARES = cython.declare(cython.int, 0)
WEIGHTS = cython.declare(cython.int, 1)
VISITS = cython.declare(cython.int, 2)
"""Readings that came from another cell."""
ABSENCES = cython.declare(cython.int, 3)
"""The owner adds to these, and a reading clears its cell's."""
KEYS = cython.declare(cython.int, 4)
REACHES = cython.declare(cython.int, 5)
"""How far each cell's mode extends from it; 0 if it is in none."""
CENTRES = cython.declare(cython.int, 6)
"""A row for each field. As many follow for the scatter, the sums of squares about the centres."""

# The rows of `by_field`, likewise.
POINT = cython.declare(cython.int, 0)
ZOOM = cython.declare(cython.int, 1)
PREVIOUS = cython.declare(cython.int, 2)
TRAVEL = cython.declare(cython.int, 3)
"""The sum of the steps from each reading to the next."""
LOWEST = cython.declare(cython.int, 4)
HIGHEST = cython.declare(cython.int, 5)
RESOLUTION = cython.declare(cython.int, 6)
"""The least step, once it has been seen at two levels. Until then it may be a switch."""
LEAST_STEP = cython.declare(cython.int, 7)
LEAST_STEP_AT = cython.declare(cython.int, 8)

TABLES = ("by_cell", "by_field")
CELL_ROWS = {
    "weights": WEIGHTS,
    "visits": VISITS,
    "absences": ABSENCES,
    "keys": KEYS,
    "reaches": REACHES,
}
FIELD_ROWS = {
    "zoom": ZOOM,
    "travel": TRAVEL,
    "lowest": LOWEST,
    "highest": HIGHEST,
    "resolution": RESOLUTION,
}


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Cells:
    """Micro-clusters, a column each. Each field's `zoom` is applied inside the distance."""

    SAVED = ("size", "next_key", "radius", "moves", "last_key", *TABLES)

    size: cython.Py_ssize_t
    next_key: float
    radius: float
    moves: cython.longlong
    """Visits since the owner last reset this."""
    last_key: float
    nearest: cython.Py_ssize_t
    """To the point, or -1 if the squares are out of date."""
    dims: cython.Py_ssize_t
    by_cell: Matrix
    by_field: Matrix
    """Two arrays hold everything, because hundreds of models each pay for every view."""

    def __init__(self, dims: int, radius: float, zoom: float) -> None:
        self.size = self.moves = 0
        self.radius, self.next_key, self.last_key = radius, 0.0, -1.0
        self.dims, self.nearest = dims, -1
        fields = np.zeros((LEAST_STEP_AT + 1, dims))
        fields[ZOOM], fields[LOWEST], fields[HIGHEST], fields[LEAST_STEP] = zoom, FAR, -FAR, FAR
        self.by_cell, self.by_field = np.zeros((CENTRES + 2 * dims, 0)), fields

    def of_cells(self, name: str) -> Floats:
        """A view to read or change, as is `of_fields`."""
        self.nearest = -1
        table: Floats = np.asarray(self.by_cell)
        if name == "centres":
            return table[CENTRES : CENTRES + self.dims, : self.size]
        if name == "scatter":
            return table[CENTRES + self.dims :, : self.size]
        return table[CELL_ROWS[name], : self.size]

    def of_fields(self, name: str) -> Floats:
        self.nearest = -1
        return np.asarray(self.by_field)[FIELD_ROWS[name], :]

    def locate(self, point: list[float]) -> tuple[int, float]:
        """The key of the nearest cell in a mode (-1 if out of reach), and how many reaches away."""
        cell: cython.Py_ssize_t
        best: cython.Py_ssize_t = self._aim(point)
        if best >= 0 and not self.by_cell[REACHES, best]:
            best = -1
            least: float = 0.0
            for cell in range(self.size):
                square: float = self.by_cell[SQUARES, cell]
                if self.by_cell[REACHES, cell] and (best < 0 or square < least):
                    best, least = cell, square
        if best < 0:
            return -1, 0.0
        distance: float = sqrt(self.by_cell[SQUARES, best]) / self.by_cell[REACHES, best]
        return (int(self.by_cell[KEYS, best]) if distance <= 1 else -1), float(distance)

    def learn(self, point: list[float]) -> int:
        """Add the point to the nearest cell, or found one. Returns the number of cells."""
        field: cython.Py_ssize_t
        cell: cython.Py_ssize_t = self._aim(point)
        if cell < 0 or self.by_cell[SQUARES, cell] > self.radius * self.radius:
            cell = self._found()
        self.by_cell[WEIGHTS, cell] += 1.0
        self.by_cell[ABSENCES, cell] = 0.0
        scatter: cython.Py_ssize_t = CENTRES + self.dims
        share: float = 1.0 / self.by_cell[WEIGHTS, cell]
        for field in range(self.dims):
            value: float = self.by_field[POINT, field]
            offset: float = value - self.by_cell[CENTRES + field, cell]
            self.by_cell[CENTRES + field, cell] += offset * share
            self.by_cell[scatter + field, cell] += offset * offset * (1.0 - share)
            self.by_field[LOWEST, field] = min(value, self.by_field[LOWEST, field])
            self.by_field[HIGHEST, field] = max(value, self.by_field[HIGHEST, field])
            if self.last_key >= 0 and value != self.by_field[PREVIOUS, field]:
                self._note_step(field)
            self.by_field[PREVIOUS, field] = value
        if self.by_cell[KEYS, cell] != self.last_key:
            self.by_cell[VISITS, cell] += 1.0
            self.moves += 1
        self.last_key, self.nearest = self.by_cell[KEYS, cell], -1
        return self.size

    @cython.cfunc
    def _aim(self, point: list[float]) -> cython.Py_ssize_t:
        """Find the nearest cell. Judging a point and then learning it costs one scan."""
        field: cython.Py_ssize_t
        for field in range(self.dims):
            value: float = point[field]
            if value != self.by_field[POINT, field]:
                self.nearest = -1
            self.by_field[POINT, field] = value
        if self.nearest < 0:
            self.nearest = self._scan()
        return self.nearest

    @cython.cfunc
    def _aim_from(self, cell: cython.Py_ssize_t) -> None:
        field: cython.Py_ssize_t
        for field in range(self.dims):
            self.by_field[POINT, field] = self.by_cell[CENTRES + field, cell]
        self.nearest = -1
        self._scan()

    @cython.cfunc
    def _scan(self) -> cython.Py_ssize_t:
        cells: Matrix = self.by_cell
        fields: Matrix = self.by_field
        return scan(cells[CENTRES:], fields[POINT], fields[ZOOM], cells[SQUARES], 0, self.size)

    @cython.cfunc
    def _found(self) -> cython.Py_ssize_t:
        field: cython.Py_ssize_t
        cell: cython.Py_ssize_t = self.size
        if cell == self.by_cell.shape[1]:
            self.keep(np.arange(cell))
        for field in range(self.dims):
            self.by_cell[CENTRES + field, cell] = self.by_field[POINT, field]
        self.by_cell[KEYS, cell] = self.next_key
        self.next_key += 1
        self.size += 1
        return cell

    @cython.cfunc
    def _note_step(self, field: cython.Py_ssize_t) -> None:
        value: float = self.by_field[POINT, field]
        previous: float = self.by_field[PREVIOUS, field]
        least: float = self.by_field[LEAST_STEP, field]
        step: float = fabs(value - previous)
        self.by_field[TRAVEL, field] += min(step, 1.0 / self.by_field[ZOOM, field])
        # Steps on a grid differ by a factor of 2 or more, or else only by rounding.
        if step < 1.4 * least:
            level: float = min(value, previous)
            alike: cython.bint = 1.4 * step > least
            elsewhere: cython.bint = fabs(level - self.by_field[LEAST_STEP_AT, field]) > step / 2
            self.by_field[LEAST_STEP, field] = min(step, least)
            self.by_field[LEAST_STEP_AT, field] = level
            if self.by_field[RESOLUTION, field] or (alike and elsewhere):
                self.by_field[RESOLUTION, field] = self.by_field[LEAST_STEP, field]

    def keep(self, cells: Ints) -> None:
        """Drop every other cell, and leave a little room to grow."""
        self.size, self.nearest = len(cells), -1
        kept = np.zeros((self.by_cell.shape[0], self.size + SPARE_ROOM))
        kept[:, : self.size] = np.asarray(self.by_cell).take(cells, axis=1)
        self.by_cell = kept

    def partners(self) -> tuple[Ints, Floats]:
        """For each cell, the merger that adds least scatter (Ward's), and its squared distance."""
        cell: cython.Py_ssize_t
        other: cython.Py_ssize_t
        weights: Vector = self.by_cell[WEIGHTS]
        scanned: Vector = self.by_cell[SQUARES]
        partners: Rows = np.zeros(self.size, np.int64)
        squares: Vector = np.zeros(self.size)
        for cell in range(self.size):
            self._aim_from(cell)
            least: float = FAR
            for other in range(self.size):
                pair: float = weights[cell] + weights[other]
                cost: float = scanned[other] * weights[other] / pair
                if cost < least and other != cell:
                    least, partners[cell], squares[cell] = cost, other, scanned[other]
        return np.asarray(partners), np.asarray(squares)

    def merge(self, cell: cython.Py_ssize_t, into: cython.Py_ssize_t) -> None:
        field: cython.Py_ssize_t
        weights: Vector = self.by_cell[WEIGHTS]
        absences: Vector = self.by_cell[ABSENCES]
        scatter: cython.Py_ssize_t = CENTRES + self.dims
        share: float = weights[cell] / (weights[cell] + weights[into])
        for field in range(self.dims):
            offset: float = (
                self.by_cell[CENTRES + field, cell] - self.by_cell[CENTRES + field, into]
            )
            between: float = offset * offset * share * weights[into]
            self.by_cell[CENTRES + field, into] += offset * share
            self.by_cell[scatter + field, into] += self.by_cell[scatter + field, cell] + between
        weights[into] += weights[cell]
        self.by_cell[VISITS, into] += self.by_cell[VISITS, cell]
        absences[into] = min(absences[into], absences[cell])
        weights[cell], self.nearest = 0.0, -1

    def variances(self) -> Floats:
        """The mean squared distance of each cell's readings from its centre."""
        zoom = self.of_fields("zoom")[:, None]
        scatter: Floats = (self.of_cells("scatter") * zoom * zoom).sum(axis=0)
        return scatter / self.of_cells("weights")

    def save(self) -> State:
        """Without the scratch rows, which change when the model is only read."""
        return capture(self) | {name: np.asarray(getattr(self, name))[1:] for name in TABLES}

    def restore(self, state: State) -> None:
        reinstate(self, state | {name: np.insert(state[name], 0, 0.0, axis=0) for name in TABLES})
        self.nearest = -1
