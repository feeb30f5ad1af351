# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
"""Small loops that compiled modules share. On short arrays, a call to numpy costs far more."""

import cython

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import Indices, Vector
else:
    from edgeclust.structures.buffers import Indices, Vector


def total(values: Vector) -> float:
    index: cython.Py_ssize_t
    result: float = 0.0
    for index in range(values.shape[0]):
        result += values[index]
    return result


def weighted_mean(values: Vector, weights: Vector) -> float:
    index: cython.Py_ssize_t
    moment: float = 0.0
    weight: float = 0.0
    for index in range(weights.shape[0]):
        moment += values[index] * weights[index]
        weight += weights[index]
    return moment / weight


def root(parents: Indices, row: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """The row that stands for this one's set in a union-find forest."""
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


def join(parents: Indices, one: cython.Py_ssize_t, other: cython.Py_ssize_t) -> cython.bint:
    """Unite two rows' sets under the earlier root. False if they were one already."""
    one, other = root(parents, one), root(parents, other)
    parents[max(one, other)] = min(one, other)
    return one != other
