# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""The cells that summarise the readings: a table of micro-clusters, and each field's steps."""

from dataclasses import dataclass

import cython
import numpy as np
from cython.cimports.libc.math import fabs, sqrt

from edgeclust.state import State, capture, reinstate
from edgeclust.structures.arrays import Floats, Ints, widened

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import Matrix, Vector
    from cython.cimports.edgeclust.structures.scan import scan
else:
    from edgeclust.structures.buffers import Matrix, Vector
    from edgeclust.structures.scan import scan

FAR = cython.declare(cython.double, 1e300)
SPARE_ROOM = 4
LEAST_WEIGHT = cython.declare(cython.double, 0.05)
LONGEST_IDLE = cython.declare(cython.double, 0.5)
IDLE_FADE_RATE = cython.declare(cython.double, 40)
"""A cell fades this many times as fast once it has had no reading for so many half-lives."""

# The rows of `by_cell`. The first is scratch space, and is not saved.
SQUARES = cython.declare(cython.int, 0)
WEIGHTS = cython.declare(cython.int, 1)
VISITS = cython.declare(cython.int, 2)
"""Readings that came from another cell."""
IDLE_TIMES = cython.declare(cython.int, 3)
"""In half-lives since the cell's last reading."""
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


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Cells:
    """Micro-clusters, a column each. Each field's `zoom`, 1 over its unit, scales distances."""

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

    # Views for other modules. In those of two dimensions, only `size` columns are in use.

    @property
    def weights(self) -> Vector:
        return self.by_cell[WEIGHTS, : self.size]

    @property
    def visits(self) -> Vector:
        return self.by_cell[VISITS, : self.size]

    @property
    def reaches(self) -> Vector:
        return self.by_cell[REACHES, : self.size]

    @property
    def centres(self) -> Matrix:
        return self.by_cell[CENTRES : CENTRES + self.dims]

    @property
    def scatter(self) -> Matrix:
        return self.by_cell[CENTRES + self.dims :]

    @property
    def zoom(self) -> Vector:
        return self.by_field[ZOOM]

    @property
    def travel(self) -> Vector:
        return self.by_field[TRAVEL]

    @property
    def resolution(self) -> Vector:
        return self.by_field[RESOLUTION]

    def keys(self) -> Ints:
        return np.array(self.by_cell[KEYS, : self.size], np.int64)

    def points(self) -> Floats:
        """A copy of the centres, with a row for each cell."""
        return np.asarray(self.centres)[:, : self.size].T.copy()

    def locate(self, point: list[float]) -> tuple[int, float]:
        """The key of the nearest cell in a mode (-1 if out of reach), and how many reaches away."""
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
        """Add the point to the nearest cell, or start one. Returns the number of cells."""
        cell: cython.Py_ssize_t = self._aim(point)
        if cell < 0 or self.by_cell[SQUARES, cell] > self.radius * self.radius:
            cell = self._add()
        self.by_cell[WEIGHTS, cell] += 1.0
        self.by_cell[IDLE_TIMES, cell] = 0.0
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
        for field in range(self.dims):
            value: float = point[field]
            if value != self.by_field[POINT, field]:
                self.nearest = -1
            self.by_field[POINT, field] = value
        if self.nearest < 0:
            self.nearest = self._scan()
        return self.nearest

    @cython.cfunc
    def _scan(self) -> cython.Py_ssize_t:
        """Apart from `_aim`, since a function that takes slices pays for them on entry."""
        return scan(
            self.by_cell[CENTRES:],
            self.by_field[POINT],
            self.by_field[ZOOM],
            self.by_cell[SQUARES],
            0,
            self.size,
        )

    @cython.cfunc
    def _add(self) -> cython.Py_ssize_t:
        cell: cython.Py_ssize_t = self.size
        if cell == self.by_cell.shape[1]:
            self.compact()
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

    def set_units(self, units: Vector) -> None:
        for field in range(self.dims):
            self.by_field[ZOOM, field] = 1.0 / units[field]
        self.nearest = -1

    def fade(self, half_lives: float) -> None:
        """Age everything by this much, and drop the cells that become too light."""
        usual: float = 2.0**-half_lives
        idle: float = usual**IDLE_FADE_RATE
        heaviest: float = 0.0
        lightest: float = FAR
        for cell in range(self.size):
            fade: float = idle if self.by_cell[IDLE_TIMES, cell] > LONGEST_IDLE else usual
            self.by_cell[IDLE_TIMES, cell] += half_lives
            self.by_cell[WEIGHTS, cell] *= fade
            self.by_cell[VISITS, cell] *= fade
            for field in range(self.dims):
                self.by_cell[CENTRES + self.dims + field, cell] *= fade
            heaviest = max(heaviest, self.by_cell[WEIGHTS, cell])
            lightest = min(lightest, self.by_cell[WEIGHTS, cell])
        for field in range(self.dims):
            self.by_field[TRAVEL, field] *= usual
        if lightest < LEAST_WEIGHT:
            self.compact(min(LEAST_WEIGHT, heaviest))
        self.nearest = -1

    def compact(self, least: float = 0.0) -> None:
        """Drop the cells that are empty or lighter than `least`, and leave a little room."""
        size: cython.Py_ssize_t = 0
        for cell in range(self.size):
            if self.by_cell[WEIGHTS, cell] and self.by_cell[WEIGHTS, cell] >= least:
                for row in range(self.by_cell.shape[0] if size < cell else 0):
                    self.by_cell[row, size] = self.by_cell[row, cell]
                size += 1
        self.by_cell = widened(self.by_cell[:, :size], size + SPARE_ROOM)
        self.size, self.nearest = size, -1

    def merge(self, cell: cython.Py_ssize_t, into: cython.Py_ssize_t) -> None:
        weights: Vector = self.by_cell[WEIGHTS]
        idle_times: Vector = self.by_cell[IDLE_TIMES]
        scatter: cython.Py_ssize_t = CENTRES + self.dims
        share: float = weights[cell] / (weights[cell] + weights[into])
        for field in range(self.dims):
            offset = self.by_cell[CENTRES + field, cell] - self.by_cell[CENTRES + field, into]
            between: float = offset * offset * share * weights[into]
            self.by_cell[CENTRES + field, into] += offset * share
            self.by_cell[scatter + field, into] += self.by_cell[scatter + field, cell] + between
        weights[into] += weights[cell]
        self.by_cell[VISITS, into] += self.by_cell[VISITS, cell]
        idle_times[into] = min(idle_times[into], idle_times[cell])
        weights[cell], self.nearest = 0.0, -1

    def variances(self) -> Vector:
        """The mean squared distance of each cell's readings from its centre."""
        variances: Vector = np.zeros(self.size)
        for field in range(self.dims):
            zoom: float = self.by_field[ZOOM, field]
            for cell in range(self.size):
                variances[cell] += self.by_cell[CENTRES + self.dims + field, cell] * zoom * zoom
        for cell in range(self.size):
            variances[cell] /= self.by_cell[WEIGHTS, cell]
        return variances

    def spreads(self, deviations: float) -> Floats:
        """A row of standard deviations for each cell.

        So many `deviations` never reach past anything that was seen, such as below 0 W.
        """
        spreads: Matrix = np.empty((self.size, self.dims))
        for cell in range(self.size):
            for field in range(self.dims):
                below: float = self.by_cell[CENTRES + field, cell] - self.by_field[LOWEST, field]
                above: float = self.by_field[HIGHEST, field] - self.by_cell[CENTRES + field, cell]
                scatter: float = self.by_cell[CENTRES + self.dims + field, cell]
                spread: float = sqrt(scatter / self.by_cell[WEIGHTS, cell])
                spreads[cell, field] = min(spread, min(below, above) / deviations)
        return np.asarray(spreads)

    def save(self) -> State:
        """Without the scratch rows, which change when the model is only read."""
        return capture(self) | {name: getattr(self, name)[1:] for name in TABLES}

    def restore(self, state: State) -> None:
        # Whatever stands in for a scratch row is overwritten before it is read.
        tables = {name: np.concatenate((state[name][:1], state[name])) for name in TABLES}
        reinstate(self, state | tables)
        self.nearest = -1
