# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""All fields together: is the reading near any that the source is known to give?"""

from dataclasses import dataclass
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import fabs, sqrt

from edgeclust.engine.detectors.gauges import HELD_GAIN, MOST_CROWD, Peak
from edgeclust.engine.detectors.saving import flatten, refill
from edgeclust.state import State, capture, reinstate

Vector: Any = cython.typedef(cython.double[::1])
Matrix: Any = cython.typedef(cython.double[:, ::1])
Counts: Any = cython.typedef(cython.longlong[::1])

CAPACITY = 96
ROWS_AT_A_TIME = 16
SHARPENING = 0.07
"""A weight grows by this share of its due at a time, so that centres can fill in."""
TINY = 1e-305
"""A smaller tolerance has no finite weight."""
LEAST_LIMIT = 1.5
"""In tolerances."""
MARGIN = 0.45
"""How far beyond the usual distance from a centre a reading may lie."""
RADIUS = cython.declare(cython.double, 0.35)
"""As a share of the limit."""

INFINITY = cython.declare(cython.double, float("inf"))
ARRAYS = ("centres", "born", "used", "doubt", "met")


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Combinations:
    """Micro-clusters in raw units. A distance is the worst field's gap, in its tolerances.

    Centres never move and are trusted only a spell after their birth, so a growing fault cannot
    drag them along. One born in an alarm is doubted until a second incident has visited it.
    """

    size: cython.Py_ssize_t
    count: cython.longlong
    centres: Matrix
    born: Counts
    used: Counts
    doubt: Counts
    """The incidents that must yet visit each centre."""
    met: Counts
    """Whether the present incident has."""
    point: Vector
    weights: Vector
    """One over each field's tolerance; 0 for a field that is not watched."""
    spell_began: cython.longlong
    mature: cython.longlong
    """Centres born before this count may be trusted."""
    nearest: cython.Py_ssize_t
    alarmed: cython.bint
    """Since some reading of the present incident."""
    limit: float
    furthest: float
    """The present spell's greatest distance."""
    usual: Peak
    generations: list[int]
    """The count at which each began."""

    def __init__(self) -> None:
        self.size = self.count = self.spell_began = self.mature = self.nearest = 0
        self.centres = np.zeros((0, 0))
        self.born, self.used, self.doubt, self.met = np.zeros((4, 0), np.int64)
        self.point, self.weights = np.zeros((2, 0))
        self.limit, self.furthest, self.usual = LEAST_LIMIT, 0.0, Peak()
        self.alarmed = False
        self.generations = [0, 0, 0]

    def end_spell(self) -> None:
        self.mature, self.spell_began = self.spell_began, self.count
        self.usual.note(self.furthest)
        self.usual.close()
        self.furthest = 0.0

    def rescale(self, tolerances: list[float], sensitivity: float) -> None:
        """Take each field's present tolerance. There may be new fields."""
        field: cython.Py_ssize_t
        if added := len(tolerances) - self.point.shape[0]:
            self.centres = np.pad(self.centres, [(0, 0), (0, added)], constant_values=np.nan)
            self.point, self.weights = np.zeros(len(tolerances)), np.pad(self.weights, (0, added))
        for field in range(self.point.shape[0]):
            tolerance: float = tolerances[field]
            share: float = min(float(self.weights[field]) * tolerance + SHARPENING, 1.0)
            self.weights[field] = share / tolerance if tolerance > TINY else 0.0
        margin: float = MARGIN * sqrt(min(len(tolerances), MOST_CROWD)) / sensitivity
        self.limit = max(LEAST_LIMIT / sensitivity, (1 + margin) * self.usual.value)

    def observe(self, point: list[float], judging: cython.bint, learning: cython.bint) -> float:
        field: cython.Py_ssize_t
        for field in range(self.point.shape[0]):
            self.point[field] = point[field]
        distance: float = self._find_trusted()
        score: float = distance / self.limit if judging else 0.0
        if self.alarmed:
            score *= HELD_GAIN
        if learning:
            self.count += 1
            if not self.alarmed:
                self.furthest = max(self.furthest, min(distance, self.limit))
            self.alarmed |= score >= 1
            if self.nearest >= 0 and distance <= RADIUS * self.limit:
                self._visit(self.nearest)
            else:
                self._remember(distance, self.alarmed + (score >= 1))
        return score

    @cython.cfunc
    def _distance(self, row: cython.Py_ssize_t, enough: float) -> float:
        """Stops once it has reached `enough`. A NaN on either side is no gap."""
        field: cython.Py_ssize_t
        distance: float = 0.0
        for field in range(self.point.shape[0]):
            gap: float = fabs(self.point[field] - self.centres[row, field])
            gap *= float(self.weights[field])
            if gap > distance:
                distance = gap
                if distance >= enough:
                    break
        return distance

    @cython.cfunc
    def _find_trusted(self) -> float:
        """Set `nearest`. The search starts at the last, and stops at a centre that will do."""
        step: cython.Py_ssize_t
        row: cython.Py_ssize_t = max(self.nearest, 0)
        radius: float = RADIUS * self.limit
        least: float = INFINITY
        self.nearest = -1
        for step in range(self.size):  # noqa: B007
            if not self.doubt[row] and self.born[row] < self.mature:
                distance: float = self._distance(row, least)
                if distance < least:
                    least, self.nearest = distance, row
                    if distance <= radius:
                        break
            row = row + 1 if row + 1 < self.size else 0
        return least if self.nearest >= 0 else 0.0

    @cython.cfunc
    def _visit(self, row: cython.Py_ssize_t) -> None:
        field: cython.Py_ssize_t
        self.used[row] = self.count
        for field in range(self.point.shape[0]):
            if self.centres[row, field] != self.centres[row, field]:
                self.centres[row, field] = self.point[field]

    @cython.cfunc
    def _remember(self, distance: float, doubt: cython.longlong) -> None:
        alarming: cython.bint = doubt > 0
        row: cython.Py_ssize_t
        field: cython.Py_ssize_t
        radius: float = RADIUS * max(self.limit, distance)
        for row in range(self.size):
            if (self.doubt[row] > 0) == alarming and self._distance(row, radius) < radius:
                self._visit(row)
                self.met[row] = alarming
                return
        row = self._vacancy(alarming)
        for field in range(self.point.shape[0]):
            self.centres[row, field] = self.point[field]
        self.born[row] = self.used[row] = self.count
        self.doubt[row], self.met[row] = doubt, alarming

    @cython.cfunc
    def _vacancy(self, alarming: cython.bint) -> cython.Py_ssize_t:
        """A free row, or the longest unused. A fault can take only a quarter of a full table."""
        if self.size < CAPACITY:
            if self.size == self.born.shape[0]:
                self._make_room()
            self.size += 1
            return self.size - 1
        row: cython.Py_ssize_t
        doubted: cython.Py_ssize_t = 0
        for row in range(self.size):
            doubted += self.doubt[row] > 0
        any_row: cython.bint = not alarming or 4 * doubted < self.size
        stalest: cython.Py_ssize_t = -1
        for row in range(self.size):
            spare: cython.bint = row != self.nearest and (any_row or self.doubt[row] > 0)
            if spare and (stalest < 0 or self.used[row] < self.used[stalest]):
                stalest = row
        return stalest

    def _make_room(self) -> None:
        for name in ARRAYS:
            array = np.asarray(getattr(self, name))
            spare = np.zeros((ROWS_AT_A_TIME, *array.shape[1:]), array.dtype)
            setattr(self, name, np.concatenate([array, spare]))

    def release(self, accept: bool) -> None:
        """An incident is over."""
        row: cython.Py_ssize_t
        self.alarmed = False
        for row in range(self.size):
            if self.met[row] or (accept and self.used[row] == self.count):
                self.doubt[row] = 0 if accept else self.doubt[row] - 1
                self.met[row] = self.born[row] = 0

    def age(self) -> None:
        """Forget the centres that no remembered generation has used."""
        self.usual.age()
        self.generations = [*self.generations[1:], self.count]
        rows = np.flatnonzero(np.asarray(self.used)[: self.size] >= self.generations[0])
        for name in ARRAYS:
            array = np.asarray(getattr(self, name))
            array[: len(rows)] = array[rows]
        self.size, self.nearest = len(rows), -1

    def oddest(self, point: list[float]) -> tuple[int, float, float]:
        """The field furthest from the nearest centre, and the span of that centre in the field."""
        centre, weights = (
            np.asarray(self.centres)[self.nearest].tolist(),
            np.asarray(self.weights).tolist(),
        )
        gaps = [abs(v - c) * w for v, c, w in zip(point, centre, weights, strict=False)]
        field = gaps.index(max(gap for gap in gaps if gap == gap))
        reach = RADIUS * self.limit / weights[field]
        return field, centre[field] - reach, centre[field] + reach

    @property
    def nbytes(self) -> int:
        return int(3000 + 8 * self.born.shape[0] * (self.point.shape[0] + 4))

    def save(self) -> State:
        scalars = (
            "size",
            "count",
            "spell_began",
            "mature",
            "nearest",
            "alarmed",
            "limit",
            "furthest",
            "generations",
        )
        return capture(self, (*scalars, "weights", *ARRAYS)) | {"usual": flatten(self.usual)}

    def restore(self, state: State) -> None:
        reinstate(self, state | {"usual": refill(Peak(), state["usual"])})
        self.point = np.zeros(self.weights.shape[0])
