# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""The groups of keys in one grouping: what each weighs, where it lies, and what it overlaps."""

from array import array
from dataclasses import dataclass

import cython
import numpy as np
from cython.cimports.libc.math import sqrt
from msgspec import Struct

from edgeclust.structures.arrays import Floats, Ints, Packed, ascending
from edgeclust.structures.key_index import KeyIndex

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import Indices, Matrix, Vector
    from cython.cimports.edgeclust.structures.primitives import total
else:
    from edgeclust.structures.buffers import Indices, Matrix, Vector
    from edgeclust.structures.primitives import total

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
    """Numbered in order of label. The rows here are the grouping's, in that order, less noise."""

    groups: list[KeyGroup]
    row_of: KeyIndex
    numbers: Indices  # of each row's group
    weights: Vector
    centres: Matrix
    spreads: Matrix

    def __init__(self, grouping: Grouping) -> None:
        row: cython.Py_ssize_t
        order = ascending(grouping.labels)
        order = order[grouping.labels[order] != NOISE]
        keys = grouping.keys[order].astype(np.int64)
        labels: Indices = grouping.labels[order].astype(np.int64)
        self.groups, self.row_of = [], KeyIndex(keys, np.arange(len(keys)))
        self.numbers, self.weights = np.empty_like(keys), grouping.weights[order].astype(float)
        centres = (
            np.empty((len(grouping.keys), 0)) if grouping.centres is None else grouping.centres
        )
        self.centres = np.asarray(centres, float).take(order, axis=0)
        self.spreads = np.full(centres.shape, grouping.spreads, float).take(order, axis=0)
        start: cython.Py_ssize_t = 0
        for row in range(labels.shape[0]):
            self.numbers[row] = len(self.groups)
            if row + 1 == labels.shape[0] or labels[row + 1] != labels[row]:
                members = array("q", keys[start : row + 1].tolist())
                weight: float = total(self.weights[start : row + 1])
                extent = array("d", self._extent(start, row + 1, weight or 1.0))
                self.groups.append(KeyGroup(members, float(weight), extent))
                start = row + 1

    def overlaps(self, keys: Packed) -> dict[int, float]:
        """The weight that these keys have in each group that has any of them."""
        index: cython.Py_ssize_t
        rows: Indices = self.row_of.get_many(keys, -1)
        shares: dict[int, float] = {}
        for index in range(rows.shape[0]):
            if rows[index] >= 0:
                number = int(self.numbers[rows[index]])
                shares[number] = shares.get(number, 0.0) + float(self.weights[rows[index]])
        return shares

    @cython.cfunc
    def _extent(
        self, start: cython.Py_ssize_t, stop: cython.Py_ssize_t, weight: float
    ) -> list[float]:
        """Of a stretch of rows. Its range never passes that of its keys."""
        field: cython.Py_ssize_t
        row: cython.Py_ssize_t
        deviations: float = USUAL_DEVIATIONS
        extent: list[float] = []
        for field in range(self.centres.shape[1]):
            least: float = INFINITY
            most: float = -INFINITY
            centre: float = 0.0
            for row in range(start, stop):
                # As Python's floats, which overflow with no warning.
                value: float = float(self.centres[row, field])
                reach: float = deviations * float(self.spreads[row, field])
                least, most = min(least, value - reach), max(most, value + reach)
                centre += float(self.weights[row] / weight) * value
            centre = min(max(centre, least), most)
            square: float = 0.0
            for row in range(start, stop):
                offset: float = deviations * (float(self.centres[row, field]) - centre)
                reach = deviations * float(self.spreads[row, field])
                square += float(self.weights[row] / weight) * (offset * offset + reach * reach)
            extent += [max(least, centre - sqrt(square)), centre, min(most, centre + sqrt(square))]
        return extent
