# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""Groups as connected components: rows that chain together by short steps."""

import cython
import numpy as np
from cython.cimports.libc.math import sqrt

from edgeclust.structures.arrays import Flags, Floats, Ints, widened
from edgeclust.structures.partitioning import nearest
from edgeclust.structures.tracker import NOISE

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import IndexMatrix, Indices, Matrix, Vector
    from cython.cimports.edgeclust.structures.primitives import join, root
    from cython.cimports.edgeclust.structures.scan import scan
else:
    from edgeclust.structures.buffers import IndexMatrix, Indices, Matrix, Vector
    from edgeclust.structures.primitives import join, root
    from edgeclust.structures.scan import scan

SAMPLED_ROWS = 64
"""Enough to tell which field is widest."""


def link(centres: Floats, reach: Floats | float, members: Flags) -> Ints:
    """Label the members by the connected components of "within reach"; the rest are noise.

    Each component grows outwards as in Prim's algorithm, so it is one tree of the minimum spanning
    forest whose edges stop at `reach`. Two unequal reaches count two to one for the larger.
    """
    points: Matrix = np.ascontiguousarray(centres)
    reaches: Vector = np.full(len(centres), reach, float)
    labels: Indices = np.full(len(centres), NOISE, np.int64)
    # Rows before `grown` have found their neighbours; those before `found` have been found.
    rows: Indices = np.arange(len(centres), dtype=np.int64)[members]
    columns: Matrix = np.ascontiguousarray(centres[members].T)  # in step with `rows`
    squares: Vector = np.zeros(rows.shape[0])
    found: cython.Py_ssize_t = 0
    label: cython.longlong = 0
    for grown in range(rows.shape[0]):
        row: cython.longlong = rows[grown]
        if grown == found:
            label, found = row, found + 1
        labels[row] = label
        scan(columns, points[row], None, squares, found, rows.shape[0])
        for slot in range(found, rows.shape[0]):
            span: float = _span(reaches[row], reaches[rows[slot]])
            if squares[slot] <= span * span:
                rows[found], rows[slot] = rows[slot], rows[found]
                for field in range(columns.shape[0]):
                    columns[field, slot] = columns[field, found]
                found += 1
    return np.asarray(labels)


def neighbours(centres: Floats, reach: Floats | float, members: Flags) -> tuple[Ints, Floats]:
    """The pairs of members that `link` joins directly, and the share of its reach each uses."""
    field, order = along_widest(centres)
    rows: Indices = order[members[order]]
    sorted_centres = centres[rows]
    columns: Matrix = np.ascontiguousarray(sorted_centres.T)
    points: Matrix = np.ascontiguousarray(sorted_centres)
    reaches: Vector = np.full(len(centres), reach, float)[rows]
    along = sorted_centres[:, field]
    stops: Indices = along.searchsorted(along + np.max(reach, initial=0.0), "right").astype(
        np.int64
    )
    squares: Vector = np.zeros(len(along))
    ends: IndexMatrix = np.zeros((2, 0), np.int64)
    shares: Vector = np.zeros(0)
    found: cython.Py_ssize_t = 0
    for first in range(rows.shape[0]):
        if found + rows.shape[0] > shares.shape[0]:
            room = 4 * (found + rows.shape[0])
            ends, shares = widened(ends, room), widened(shares, room)
        scan(columns, points[first], None, squares, first + 1, stops[first])
        for second in range(first + 1, stops[first]):
            span: float = _span(reaches[first], reaches[second])
            if squares[second] <= span * span:
                ends[0, found], ends[1, found] = rows[first], rows[second]
                shares[found] = sqrt(squares[second]) / span
                found += 1
    return np.asarray(ends)[:, :found].T.copy(), np.asarray(shares)[:found]


def along_widest(points: Floats) -> tuple[int, Ints]:
    """The field in which rows differ most, and their order in it, which puts neighbours close."""
    field = int(np.ptp(points[:SAMPLED_ROWS], axis=0).argmax()) if len(points) else 0
    return field, points[:, field].argsort(kind="stable").astype(np.int64)


def adopt(centres: Floats, reach: float, labels: Ints, fringe: Flags) -> Ints:
    """Give each fringe row the label of the nearest labelled row in reach. It never bridges two."""
    labelled = labels != NOISE
    orphans = (fringe & ~labelled).nonzero()[0]
    labels = labels.copy()
    if len(orphans) and labelled.any():
        parents, squares = nearest(centres[orphans], centres[labelled])
        labels[orphans] = np.where(squares <= reach * reach, labels[labelled][parents], NOISE)
    return labels


def components(pairs: Ints, members: Flags) -> Ints:
    """Label the members by the connected components of a graph on their rows, as `link` does."""
    edges: IndexMatrix = np.ascontiguousarray(pairs[members[pairs].all(axis=1)], np.int64)
    parents: Indices = np.arange(len(members), dtype=np.int64)
    for index in range(edges.shape[0]):
        join(parents, edges[index, 0], edges[index, 1])
    for index in range(parents.shape[0]):
        parents[index] = root(parents, index)
    return np.where(members, parents, NOISE)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _span(one: float, other: float) -> float:
    larger: float = max(one, other)
    return larger - (larger - min(one, other)) / 3
