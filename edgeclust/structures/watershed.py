# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""Groups as peaks of density, each with the slopes that lead up to it."""

import cython
import numpy as np

from edgeclust.structures.arrays import Flags, Floats, Ints

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import IndexMatrix, Indices, Matrix, Vector
    from cython.cimports.edgeclust.structures.primitives import root
else:
    from edgeclust.structures.buffers import IndexMatrix, Indices, Matrix, Vector
    from edgeclust.structures.primitives import root

VALLEY, KNOWN_VALLEY = 0.4, 0.6
"""A pass lower than this share of a peak sets it apart: at first, and once it is apart."""
PROOF, KNOWN_PROOF = 2.0, 1.5
"""The standard deviations of a count by which it must also be lower."""
RIDGE, END_ON = 0.9, 0.75
"""The elongation that makes a hill a ridge, and the share of it kept if a piece joins end on."""
SPARSE = 0.3
"""Below this share of the highest peak, the data is too thin for the radius and has chance gaps."""


def watershed(
    pairs: Ints, touching: Flags, heights: Floats, places: Floats, counts: Floats, before: Ints
) -> Ints:
    """Label each row by its peak, given the pairs of rows that are near and the density at each.

    Pairs are joined from the highest down, unless the pass between two peaks is a deep valley: the
    persistence rule of ToMATo. A pair that is not `touching` has a pass of height 0. That is
    crossed only by a peak too faint to be more than chance, or between two sparse ones. Peaks whose
    labels differed `before` need less to stay apart.

    Between round hills the pass is the best of many routes. Along a thin ridge it is the worst spot
    on the only route, where chance leaves dips and gaps. So a ridge is joined by whatever continues
    it. `places`, in bandwidths, and the `counts` of points at them give each hill's shape.
    """
    moments: Matrix = _moments(places, counts, heights)
    order = _highest_first(pairs, touching, heights)
    edges: IndexMatrix = pairs.take(order, axis=0)
    passes: Vector = (np.minimum(*heights.take(pairs.T)) * touching).take(order)
    peaks: Vector = heights
    sparse: float = SPARSE * heights.max(initial=0.0)
    former: Indices = np.ascontiguousarray(before)
    parents: Indices = np.arange(len(heights), dtype=np.int64)  # a group's root is its peak
    for index in range(edges.shape[0]):
        higher: cython.longlong = root(parents, edges[index, 0])
        lower: cython.longlong = root(parents, edges[index, 1])
        if higher == lower:
            continue
        if peaks[higher] < peaks[lower]:
            higher, lower = lower, higher
        were_apart: cython.bint = former[lower] >= 0 and former[lower] != former[higher]
        share: float = KNOWN_VALLEY if were_apart else VALLEY
        proof: float = KNOWN_PROOF if were_apart else PROOF
        peak: float = peaks[lower]
        depth: float = peak - passes[index]
        is_chance = depth * depth < proof * proof * (peak + passes[index])
        is_sparse = not passes[index] and peaks[higher] < sparse
        is_shallow = passes[index] >= share * peak
        if is_shallow or is_chance or is_sparse or _are_one_ridge(moments, lower, higher):
            parents[lower] = higher
            for column in range(moments.shape[1]):
                moments[higher, column] += moments[lower, column]
    for index in range(parents.shape[0]):
        parents[index] = root(parents, index)
    return np.asarray(parents)


def _highest_first(pairs: Ints, touching: Flags, heights: Floats) -> Ints:
    """Order pairs by their pass, and then their higher end. No two tie, so any sort will do."""
    size = len(heights) + 1
    ranks = heights.argsort(kind="stable").argsort().astype(np.int64) + 1
    one, other = ranks.take(pairs.T)
    lower, higher = np.minimum(one, other), np.maximum(one, other)
    return np.argsort(-((lower * touching * size + higher) * size + lower))


def _moments(places: Floats, counts: Floats, heights: Floats) -> Floats:
    """Sums that add up as hills join: of points, kernels that they fill, squares, and places."""
    kernels = counts / np.maximum(heights, 1.0)
    squares = counts * np.square(places).sum(axis=1)
    return np.ascontiguousarray(np.vstack([counts, kernels, squares, counts * places.T]).T)


@cython.cfunc
@cython.exceptval(check=False)
def _are_one_ridge(moments: Matrix, one: cython.Py_ssize_t, two: cython.Py_ssize_t) -> cython.bint:
    """Two ridges end to end are more elongated than either, and side by side half as much."""
    longer: float = max(_elongation(moments, one, one), _elongation(moments, two, two))
    return longer > RIDGE and _elongation(moments, one, two) > END_ON * longer


@cython.cfunc
@cython.exceptval(check=False)
def _elongation(moments: Matrix, one: cython.Py_ssize_t, two: cython.Py_ssize_t) -> float:
    """The variance of two hills together, or of one given twice, over the kernels filled."""
    count: float = moments[one, 0] + moments[two, 0]
    if not count:
        return 0.0
    variance: float = (moments[one, 2] + moments[two, 2]) / count
    for column in range(3, moments.shape[1]):
        mean: float = (moments[one, column] + moments[two, column]) / count
        variance -= mean * mean
    return float(variance / (moments[one, 1] + (moments[two, 1] if two != one else 0.0)))
