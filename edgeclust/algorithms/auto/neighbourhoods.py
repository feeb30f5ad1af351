# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""Each cell's k nearest neighbours, and how many dimensions they fill."""

from dataclasses import dataclass

import cython
import numpy as np
from cython.cimports.libc.math import log

from edgeclust.algorithms.auto.cells import Cells
from edgeclust.structures.arrays import Floats, Ints

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import IndexMatrix, Indices, Matrix, Vector
    from cython.cimports.edgeclust.structures.scan import scan
else:
    from edgeclust.structures.buffers import IndexMatrix, Indices, Matrix, Vector
    from edgeclust.structures.scan import scan

INFINITY = cython.declare(cython.double, np.inf)
TINY = cython.declare(cython.double, 1e-300)
TOUCHING = cython.declare(cython.double, 1e-12)
"""Added to squared distances that divide."""
NEIGHBOURS = 20
LINKED = cython.declare(cython.int, 4)
"""The nearest of them, which a cell may be linked to."""
DISTANCE_NEIGHBOURS = cython.declare(cython.int, 8)
DIRECTION_NEIGHBOURS = cython.declare(cython.int, 6)
"""Those whose distances, and those whose directions, show whether a cell lies on a line."""
MOST_DIMENSIONS = cython.declare(cython.double, 16)


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Neighbourhoods:
    """Every array has a row for each cell. Distances are squared."""

    points: Matrix
    zoom: Vector
    near: IndexMatrix  # nearest first, starting with itself
    squares: Matrix
    earlier: Indices  # its nearest among the cells before it
    earlier_squares: Vector
    least_square: float  # between any two cells

    def __init__(self, cells: Cells) -> None:
        centres: Matrix = cells.centres
        size: cython.Py_ssize_t = cells.size
        shape = size, min(size, 1 + NEIGHBOURS)
        self.points, self.zoom, self.least_square = cells.points(), cells.zoom, INFINITY
        self.near, self.squares = np.zeros(shape, np.int64), np.full(shape, INFINITY)
        self.earlier, self.earlier_squares = np.zeros(size, np.int64), np.zeros(size)
        scanned: Vector = np.zeros(size)
        candidates: Indices = np.zeros(size, np.int64)
        for cell in range(size):
            earlier: cython.Py_ssize_t = max(
                scan(centres, self.points[cell], self.zoom, scanned, 0, cell), 0
            )
            scan(centres, self.points[cell], self.zoom, scanned, cell, size)
            self.earlier[cell], self.earlier_squares[cell] = earlier, scanned[earlier]
            if cell:
                self.least_square = min(self.least_square, scanned[earlier])
            self._select(cell, scanned, candidates)

    @cython.cfunc
    def _select(self, cell: cython.Py_ssize_t, scanned: Vector, candidates: Indices) -> cython.void:
        """Insertion sort, of only those cells that are no further than some k others."""
        last: cython.Py_ssize_t = self.near.shape[1] - 1
        bound: float = 0.0 if cell else INFINITY
        for rank in range(last + 1):
            bound = max(bound, scanned[self.near[self.earlier[cell], rank]])
        count: cython.Py_ssize_t = 0
        for other in range(scanned.shape[0]):
            candidates[count] = other
            count += 1 if scanned[other] <= bound else 0  # with no branch to mispredict
        for rank in range(count):
            square: float = scanned[candidates[rank]]
            if square < self.squares[cell, last]:
                slot: cython.Py_ssize_t = min(rank, last)
                while slot and self.squares[cell, slot - 1] > square:
                    self.near[cell, slot] = self.near[cell, slot - 1]
                    self.squares[cell, slot] = self.squares[cell, slot - 1]
                    slot -= 1
                self.near[cell, slot], self.squares[cell, slot] = candidates[rank], square

    def links(self) -> tuple[Ints, Floats]:
        """Pairs of cells that are near, and their squared distances.

        Each cell is also linked to the nearest before it, so that no group is left out.
        """
        size: cython.Py_ssize_t = self.near.shape[0]
        links: IndexMatrix = np.empty((size * (LINKED + 1), 2), np.int64)
        squares: Vector = np.empty(links.shape[0])
        count: cython.Py_ssize_t = 0
        for cell in range(size):
            for rank in range(1, min(size, LINKED + 1)):
                other: cython.Py_ssize_t = self.near[cell, rank]
                if other > cell or not self._is_among_nearest(cell, other):
                    links[count, 0], links[count, 1] = cell, other
                    squares[count] = self.squares[cell, rank]
                    count += 1
            if not self._is_among_nearest(self.earlier[cell], cell):
                links[count, 0], links[count, 1] = cell, self.earlier[cell]
                squares[count] = self.earlier_squares[cell]
                count += 1
        return np.asarray(links)[:count], np.asarray(squares)[:count]

    @cython.cfunc
    @cython.exceptval(check=False)
    def _is_among_nearest(self, cell: cython.Py_ssize_t, of: cython.Py_ssize_t) -> cython.bint:
        is_found: cython.bint = False
        for rank in range(1, min(self.near.shape[1], LINKED + 1)):
            is_found |= self.near[of, rank] == cell
        return is_found

    def thinness(self) -> Vector:
        """2 over the intrinsic dimension round each cell: 2 on a line, 1 on a surface."""
        size: cython.Py_ssize_t = self.near.shape[0]
        if size <= DISTANCE_NEIGHBOURS:
            return np.full(size, 2.0)
        estimates: Vector = np.zeros(size)
        for cell in range(size):
            # Both must agree, since distances alone take any small clump for a line.
            estimates[cell] = min(self._by_distances(cell), self._by_directions(cell), 2.0)
        smoothed: Vector = np.zeros(size)
        for cell in range(size):
            for rank in range(DISTANCE_NEIGHBOURS):
                smoothed[cell] += estimates[self.near[cell, rank]]
            smoothed[cell] = max(smoothed[cell] / DISTANCE_NEIGHBOURS, 2 / MOST_DIMENSIONS)
        return smoothed

    @cython.cfunc
    def _by_distances(self, cell: cython.Py_ssize_t) -> float:
        """The maximum likelihood estimate, from how fast the neighbours recede."""
        furthest: float = self.squares[cell, DISTANCE_NEIGHBOURS] + TOUCHING
        ratios: float = 1.0
        for rank in range(1, DISTANCE_NEIGHBOURS):
            ratios *= (self.squares[cell, rank] + TOUCHING) / furthest
        return float(-log(ratios + TINY) / (DISTANCE_NEIGHBOURS - 1))

    @cython.cfunc
    def _by_directions(self, cell: cython.Py_ssize_t) -> float:
        """From the mean squared cosine between two neighbours, which is 1 over the dimension."""
        cosines: float = 0.0
        for rank in range(1, DIRECTION_NEIGHBOURS + 1):
            one: cython.Py_ssize_t = self.near[cell, rank]
            to_one: float = self.squares[cell, rank] + TOUCHING
            for nearer in range(1, rank):
                other: cython.Py_ssize_t = self.near[cell, nearer]
                to_other: float = self.squares[cell, nearer] + TOUCHING
                between: float = 0.0
                for field in range(self.zoom.shape[0]):
                    step: float = self.points[one, field] - self.points[other, field]
                    step *= self.zoom[field]
                    between += step * step
                dot: float = (to_one + to_other - between) / 2
                cosines += (dot / to_one) * (dot / to_other)
        return float(4 * cosines / (DIRECTION_NEIGHBOURS * (DIRECTION_NEIGHBOURS - 1)))
