# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
# cython: infer_types=True
"""What a sample of points shows about the places where a model has its micro-clusters."""

from dataclasses import dataclass

import cython
import numpy as np

from edgeclust.structures.arrays import Flags, Floats, Ints
from edgeclust.structures.connectivity import along_widest

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import IndexMatrix, Indices, Matrix, Vector
    from cython.cimports.edgeclust.structures.scan import scan
else:
    from edgeclust.structures.buffers import IndexMatrix, Indices, Matrix, Vector
    from edgeclust.structures.scan import scan


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Density:
    """A place's height counts the points within `bandwidth`, by an Epanechnikov kernel.

    Each such point belongs to its nearest place. A place's points form a linked list.
    """

    heights: Floats
    counts: Floats
    columns: Matrix
    firsts: Indices  # of each place; -1 ends a list
    nexts: Indices  # of each point

    def __init__(self, places: Floats, points: Floats, bandwidth: float) -> None:
        field, order = along_widest(points)
        self.columns = points.T.take(order, axis=1)
        ends = places[:, [field]] + [-bandwidth, bandwidth]
        spans: IndexMatrix = points[order, field].searchsorted(ends).astype(np.int64)
        centres: Matrix = np.ascontiguousarray(places)
        limit: float = bandwidth * bandwidth
        squares: Vector = np.zeros(len(points))
        least: Vector = np.full(len(points), limit)
        owners: Indices = np.full(len(points), -1, np.int64)
        heights: Vector = np.zeros(len(places))
        for place in range(centres.shape[0]):
            scan(self.columns, centres[place], None, squares, spans[place, 0], spans[place, 1])
            total: float = 0.0
            for point in range(spans[place, 0], spans[place, 1]):
                square: float = squares[point]
                total += limit - min(square, limit)
                # With no branch, since which way it would go cannot be foreseen.
                owners[point] += (square < least[point]) * (place - owners[point])
                least[point] = min(square, least[point])
            heights[place] = total / limit
        counts: Vector = np.zeros(len(places))
        self.firsts, self.nexts = np.full(len(places), -1, np.int64), np.empty_like(owners)
        for point in range(owners.shape[0]):
            place = owners[point]
            if place >= 0:
                self.nexts[point], self.firsts[place] = self.firsts[place], point
                counts[place] += 1.0
        self.heights, self.counts = np.asarray(heights), np.asarray(counts)

    def in_contact(self, pairs: Ints, gaps: Vector) -> Flags:
        """For each pair of places, whether a point of each lies within its gap of the other."""
        ends: IndexMatrix = pairs
        found: Indices = np.zeros(len(pairs), np.int64)
        for index in range(ends.shape[0]):
            point: cython.longlong = self.firsts[ends[index, 0]]
            while point >= 0 and not found[index]:
                found[index] = self._is_near(point, ends[index, 1], gaps[index])
                point = self.nexts[point]
        return np.asarray(found, bool)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _is_near(self, point: cython.longlong, place: cython.longlong, gap: float) -> cython.bint:
        other: cython.longlong = self.firsts[place]
        while other >= 0:
            square: float = 0.0
            for field in range(self.columns.shape[0]):
                step: float = self.columns[field, point] - self.columns[field, other]
                square += step * step
            if square <= gap * gap:
                return True
            other = self.nexts[other]
        return False
