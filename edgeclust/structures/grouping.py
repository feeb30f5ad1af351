# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Ways to gather micro-clusters or points into groups."""

from typing import Any

import cython
import numpy as np

from edgeclust.structures.arrays import Flags, Floats, Ints

Vector: Any = cython.typedef(cython.double[::1])
Matrix: Any = cython.typedef(cython.double[:, ::1])
Rows: Any = cython.typedef(cython.longlong[::1])
Pairs: Any = cython.typedef(cython.longlong[:, ::1])

NOISE = -1


def link(centres: Floats, reach: float, members: Flags) -> Ints:
    """Label the members by the connected components of "at most `reach` apart"; the rest -1.

    Each component is grown as in Prim's algorithm, so it is one tree of the minimum spanning
    forest whose edges stop at `reach`.
    """
    slot: cython.Py_ssize_t
    rows: Rows = members.nonzero()[0]
    points: Matrix = np.ascontiguousarray(centres[members])
    labels: Rows = np.full(len(centres), NOISE, np.int64)
    # Slots before `grown` have found their neighbours; those before `found` have a label.
    grown: cython.Py_ssize_t
    found: cython.Py_ssize_t = 0
    limit: float = reach * reach
    first: cython.longlong = 0
    order: Rows = np.arange(rows.shape[0], dtype=np.int64)
    for grown in range(rows.shape[0]):
        if grown == found:
            first = rows[order[grown]]
            found += 1
        labels[rows[order[grown]]] = first
        for slot in range(found, rows.shape[0]):
            if _square(points, order[grown], points, order[slot], limit) <= limit:
                order[found], order[slot] = order[slot], order[found]
                found += 1
    return np.asarray(labels)


def components(pairs: Ints, members: Flags) -> Ints:
    """Label the members by the connected components of a graph on their rows; the rest -1."""
    index: cython.Py_ssize_t
    edges: Pairs = np.ascontiguousarray(pairs[members[pairs].all(axis=1)])
    parents: Rows = np.arange(len(members), dtype=np.int64)
    for index in range(edges.shape[0]):
        one: cython.longlong = _root(parents, edges[index, 0])
        other: cython.longlong = _root(parents, edges[index, 1])
        parents[max(one, other)] = min(one, other)
    for index in range(parents.shape[0]):
        parents[index] = _root(parents, index)
    return np.where(members, parents, NOISE)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _root(parents: Rows, row: cython.longlong) -> cython.longlong:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _square(
    these: Matrix, this: cython.Py_ssize_t, those: Matrix, that: cython.Py_ssize_t, limit: float
) -> float:
    """The squared distance between two rows, or some figure past `limit`."""
    field: cython.Py_ssize_t
    total: float = 0.0
    for field in range(these.shape[1]):
        step: float = these[this, field] - those[that, field]
        total += step * step
        if field & 3 == 3 and total > limit:
            break
    return total
