# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""The groups of keys in one grouping: what each weighs, where it lies, and what it overlaps."""

from array import array
from dataclasses import dataclass

import cython
import numpy as np
from cython.cimports.libc.math import sqrt
from msgspec import Struct

from edgeclust.structures.arrays import Floats, Ints, Packed, ascending

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import Indices, Matrix, Vector
else:
    from edgeclust.structures.buffers import Indices, Matrix, Vector

NOISE = -1
USUAL_DEVIATIONS = 2
"""How far a cluster's range reaches from its centre."""
INFINITY = cython.declare(cython.double, np.inf)


class Grouping(Struct):
    """One row per key. `labels` says which keys belong together, and nothing more."""

    keys: Ints
    labels: Ints
    weights: Floats
    centres: Floats | None = None
    spreads: Floats | float = 0.0
    """The standard deviation of each key's points about its centre; broadcast to `centres`."""


class KeyGroup(Struct, gc=False):
    members: Packed
    weight: float
    extent: Packed
    """The low end, centre and high end of each field in turn. Empty if keys have no place."""


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class KeyGroups:
    """Numbered in order of label. Noise is no group."""

    groups: list[KeyGroup]
    places: dict[int, tuple[int, float]]  # the group and weight of each key
    rows: Indices  # of the grouping, in order of label
    weights: Vector
    centres: Matrix
    spreads: Matrix

    def __init__(self, grouping: Grouping) -> None:
        keys: list[int] = grouping.keys.tolist()
        labels: Indices = np.ascontiguousarray(grouping.labels, np.int64)
        centres = np.empty((len(keys), 0)) if grouping.centres is None else grouping.centres
        self.groups, self.places, self.rows = [], {}, ascending(grouping.labels)
        self.weights = np.array(grouping.weights, float)
        self.centres = np.array(centres, float, order="C")
        self.spreads = np.full(centres.shape, grouping.spreads, float)
        start: cython.Py_ssize_t = 0
        for rank in range(1, len(keys) + 1):
            if rank == len(keys) or labels[self.rows[rank]] != labels[self.rows[start]]:
                if labels[self.rows[start]] != NOISE:
                    self._add(keys, start, rank)
                start = rank

    def overlaps(self, keys: Packed) -> dict[int, float]:
        """The weight that these keys have in each group that has any of them."""
        shares: dict[int, float] = {}
        for key in keys:
            if place := self.places.get(key):
                shares[place[0]] = shares.get(place[0], 0.0) + place[1]
        return shares

    @cython.cfunc
    def _add(self, keys: list[int], start: cython.Py_ssize_t, stop: cython.Py_ssize_t) -> None:
        """Make a group of a stretch of `rows`."""
        members = []
        weight: float = 0.0
        for rank in range(start, stop):
            row: cython.Py_ssize_t = self.rows[rank]
            members.append(keys[row])
            self.places[keys[row]] = len(self.groups), float(self.weights[row])
            weight += float(self.weights[row])
        extent = self._extent(start, stop, weight or 1.0)
        self.groups.append(KeyGroup(array("q", members), weight, array("d", extent)))

    @cython.cfunc
    def _extent(
        self, start: cython.Py_ssize_t, stop: cython.Py_ssize_t, weight: float
    ) -> list[float]:
        """A group's range never passes that of its keys."""
        deviations: float = USUAL_DEVIATIONS
        extent: list[float] = []
        for field in range(self.centres.shape[1]):
            least: float = INFINITY
            most: float = -INFINITY
            centre: float = 0.0
            for rank in range(start, stop):
                row = self.rows[rank]
                # As Python's floats, which overflow with no warning.
                value: float = float(self.centres[row, field])
                reach: float = deviations * float(self.spreads[row, field])
                least, most = min(least, value - reach), max(most, value + reach)
                centre += float(self.weights[row] / weight) * value
            centre = min(max(centre, least), most)
            square: float = 0.0
            for rank in range(start, stop):
                row = self.rows[rank]
                offset: float = deviations * (float(self.centres[row, field]) - centre)
                reach = deviations * float(self.spreads[row, field])
                square += float(self.weights[row] / weight) * (offset * offset + reach * reach)
            extent += [max(least, centre - sqrt(square)), centre, min(most, centre + sqrt(square))]
        return extent
