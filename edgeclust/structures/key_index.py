# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""The cluster that each key is in. A dict would take several times the memory."""

from dataclasses import dataclass

import cython
import numpy as np

from edgeclust.structures.arrays import Ints, Packed, ascending

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import IndexMatrix, Indices
else:
    from edgeclust.structures.buffers import IndexMatrix, Indices


@cython.final
@cython.cclass
@dataclass(init=False, repr=False, eq=False)
class KeyIndex:
    """Read as a dict is, by binary search. It never changes."""

    UNSAVED = ("pairs",)

    pairs: IndexMatrix  # a row of keys in order, and one of their clusters

    def __init__(self, members: dict[int, Packed]) -> None:
        """From the keys of each cluster."""
        pairs: IndexMatrix = np.empty((2, sum(map(len, members.values()))), np.int64)
        place: cython.Py_ssize_t = 0
        for cluster, keys in members.items():
            for key in keys:
                pairs[0, place], pairs[1, place] = key, cluster
                place += 1
        table = np.asarray(pairs)
        self.pairs = table.take(ascending(table[0]), axis=1)

    def get(self, key: cython.longlong, default: int) -> int:
        place: cython.Py_ssize_t = self._find(key)
        return int(self.pairs[1, place]) if place >= 0 else default

    def get_many(self, keys: Indices, default: cython.longlong) -> Ints:
        row: cython.Py_ssize_t
        values: Indices = np.empty(keys.shape[0], np.int64)
        for row in range(keys.shape[0]):
            place: cython.Py_ssize_t = self._find(keys[row])
            values[row] = self.pairs[1, place] if place >= 0 else default
        return np.asarray(values)

    def items(self) -> list[tuple[int, int]]:
        return list(zip(*np.asarray(self.pairs).tolist(), strict=True))

    def __contains__(self, key: cython.longlong) -> bool:
        return self._find(key) >= 0

    def __len__(self) -> int:
        return int(self.pairs.shape[1])

    @cython.cfunc
    @cython.exceptval(check=False)
    def _find(self, key: cython.longlong) -> cython.Py_ssize_t:
        """-1 if it is not there."""
        first: cython.Py_ssize_t = 0
        span: cython.Py_ssize_t = self.pairs.shape[1]
        while span > 1:
            half: cython.Py_ssize_t = span // 2
            first += half if self.pairs[0, first + half] <= key else 0
            span -= half
        return first if span and self.pairs[0, first] == key else -1
