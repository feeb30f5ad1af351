# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""Agglomerative clustering of a table of similarities."""

from dataclasses import dataclass
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import sqrt

from edgeclust.structures.arrays import Floats

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import Indices, Matrix, Vector
else:
    from edgeclust.structures.buffers import Indices, Matrix, Vector

INFINITY = cython.declare(cython.double, np.inf)

MEAN, LIKENESS = range(2)
"""Kinds of affinity. Each divides the summed similarity between two groups: by the product of
their sizes, which is average linkage, or by the geometric mean of their volumes."""


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class Linkage:
    """Agglomeration, best pair first. A merged group takes the earlier of its two rows.

    Each row remembers its best partner among later rows. When that partner changes, the old
    affinity stays as an upper bound, and the row is searched again only if it reaches the top.
    """

    sums: Matrix
    sizes: Vector
    volumes: Vector
    scales: Vector
    best: Vector
    partners: Indices
    by_size: cython.bint
    least: float
    lenience: float

    def __init__(self, kind: int, sums: Floats, sizes: Floats, priors: Any = 0.0) -> None:
        """Works in `sums`. A group's volume is its sum with itself, plus its prior."""
        self.by_size = kind == MEAN
        self.sums, self.sizes, self.volumes = sums, sizes.copy(), sums.diagonal() + priors
        self.scales = 1 / (sizes if self.by_size else np.sqrt(self.volumes))
        self.best, self.partners = np.full(len(sizes), INFINITY), np.full(len(sizes), -1, np.int64)

    def merges(self, least: float = -1.0, lenience: float = 0.0) -> list[tuple[int, int, float]]:
        """Merge while an affinity exceeds `least`, less `lenience` / sqrt(the smaller size)."""
        row: cython.Py_ssize_t
        self.least, self.lenience = least, lenience
        done: list[tuple[int, int, float]] = []
        while True:
            top: cython.Py_ssize_t = 0
            for row in range(self.best.shape[0]):
                if self.best[row] > self.best[top]:
                    top = row
            if self.best[top] == -INFINITY:
                return done
            if self.partners[top] < 0:
                self.best[top] = -INFINITY
                for row in range(top + 1, self.best.shape[0]):
                    self._offer(top, row)
            else:
                done.append((top, int(self.partners[top]), float(self.best[top])))
                self._merge(top, self.partners[top])

    @cython.cfunc
    def _offer(self, row: cython.Py_ssize_t, other: cython.Py_ssize_t) -> None:
        affinity: float = self.sums[row, other] * self.scales[row] * self.scales[other]
        smaller: float = min(self.sizes[row], self.sizes[other])
        better: cython.bint = affinity > self.best[row] and smaller > 0
        if better and affinity > self.least - self.lenience / sqrt(smaller):
            self.best[row], self.partners[row] = affinity, other

    @cython.cfunc
    def _merge(self, kept: cython.Py_ssize_t, gone: cython.Py_ssize_t) -> None:
        row: cython.Py_ssize_t
        self.volumes[kept] += self.volumes[gone] + 2 * self.sums[kept, gone]
        self.sizes[kept] += self.sizes[gone]
        self.scales[kept] = 1 / (self.sizes[kept] if self.by_size else sqrt(self.volumes[kept]))
        self.sizes[gone], self.best[gone], self.best[kept] = 0.0, -INFINITY, INFINITY
        for row in range(self.best.shape[0]):
            self.sums[kept, row] += self.sums[gone, row]
            self.sums[row, kept] = self.sums[kept, row]
            if self.partners[row] == kept or self.partners[row] == gone:
                self.partners[row] = -1
            if row < kept:
                self._offer(row, kept)
