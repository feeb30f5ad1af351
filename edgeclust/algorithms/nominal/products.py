# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False, cpow=True
# cython: infer_types=True
"""The quadratic steps of comparing clients: their dot products, and each one's nearest."""

from typing import Any

import cython
import numpy as np

from edgeclust.structures.arrays import Floats, Ints

if cython.compiled:
    from cython.cimports.edgeclust.structures.buffers import (
        Indices,
        Matrix,
        ShortMatrix,
        Shorts,
        Singles,
        Vector,
    )
else:
    from edgeclust.structures.buffers import Indices, Matrix, ShortMatrix, Shorts, Singles, Vector


def products(sites: Shorts, values: Singles, ends: Indices, holders: Ints) -> Floats:
    """The dot products of sparse rows, by way of an index from each site to its holders so far."""
    first: Indices = holders.cumsum() - holders
    free: Indices = np.array(first)
    held_by: Shorts = np.empty(sites.shape[0], np.uint16)
    held: Singles = np.empty(sites.shape[0], np.float32)
    dots: Matrix = np.zeros((ends.shape[0], ends.shape[0]))
    for row in range(ends.shape[0]):
        for entry in range(ends[row - 1] if row else 0, ends[row]):
            site: cython.Py_ssize_t = sites[entry]
            value: cython.float = values[entry]
            held_by[free[site]], held[free[site]] = row, value
            free[site] += 1
            for other in range(first[site], free[site]):
                dots[row, held_by[other]] += value * held[other]
        for other in range(row):
            dots[other, row] = dots[row, other]
    return np.asarray(dots)


def highest(table: Matrix, count: cython.Py_ssize_t) -> tuple[Any, Floats]:
    """The columns and values of each row's highest entries, best first, and padded with zeros."""
    columns: ShortMatrix = np.zeros((table.shape[0], count), np.uint16)
    values: Matrix = np.zeros((table.shape[0], count))
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            place: cython.Py_ssize_t = count - 1
            if table[row, column] > values[row, place]:
                while place and table[row, column] > values[row, place - 1]:
                    columns[row, place] = columns[row, place - 1]
                    values[row, place] = values[row, place - 1]
                    place -= 1
                columns[row, place], values[row, place] = column, table[row, column]
    return np.asarray(columns), np.asarray(values)


def blended(dots: Matrix, others: ShortMatrix, shares: Matrix) -> Floats:
    """The dot products of some vectors, once each has taken in shares of a few of the others."""
    result: Matrix = np.empty((dots.shape[0], dots.shape[0]))
    halfway: Vector = np.empty(dots.shape[0])  # one blended vector with each that is not
    for row in range(dots.shape[0]):
        halfway[:] = dots[row]
        for place in range(others.shape[1]):
            other: cython.Py_ssize_t = others[row, place]
            share: float = shares[row, place]
            for column in range(dots.shape[0]):
                halfway[column] += share * dots[other, column]
        for column in range(row + 1):
            dot: float = halfway[column]
            for place in range(others.shape[1]):
                dot += shares[column, place] * halfway[others[column, place]]
            result[row, column] = result[column, row] = dot
    return np.asarray(result)
